#include "script/decay.h"

#include "base/clock.h"

#include <math.h>

enum { DISTANCE = 1, SCALE, OFFSET, DECAY };

struct fall {
    double scales; /* the distance past the offset */
    double decay;
};

/* A number, or a duration such as "6h" in seconds. */
static double check_length(lua_State *lua, int index)
{
    int64_t duration = 0;

    if (lua_type(lua, index) == LUA_TSTRING && duration_parse(lua_tostring(lua, index), &duration))
        return (double)duration / SECOND;
    return luaL_checknumber(lua, index);
}

static struct fall check_fall(lua_State *lua)
{
    double distance = fabs(luaL_checknumber(lua, DISTANCE));
    double scale = check_length(lua, SCALE);
    double offset = luaL_opt(lua, check_length, OFFSET, 0);
    double decay = luaL_optnumber(lua, DECAY, 0.5);

    luaL_argcheck(lua, scale > 0, SCALE, "the scale must be above 0");
    luaL_argcheck(lua, offset >= 0, OFFSET, "the offset may not be negative");
    luaL_argcheck(lua, decay > 0 && decay < 1, DECAY, "the decay must lie between 0 and 1");
    return (struct fall){ fmax(distance - offset, 0) / scale, decay };
}

int decay_exp(lua_State *lua)
{
    struct fall fall = check_fall(lua);

    lua_pushnumber(lua, pow(fall.decay, fall.scales));
    return 1;
}

int decay_linear(lua_State *lua)
{
    struct fall fall = check_fall(lua);

    lua_pushnumber(lua, fmax(1 - (1 - fall.decay) * fall.scales, 0));
    return 1;
}

int decay_gauss(lua_State *lua)
{
    struct fall fall = check_fall(lua);

    lua_pushnumber(lua, pow(fall.decay, fall.scales * fall.scales));
    return 1;
}
