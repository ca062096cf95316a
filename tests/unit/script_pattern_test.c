#include "script/library.h"

#include "unit.h"

#include <lualib.h>

/* `real` is Lua's own string library. It notices a malformed pattern only on reaching the fault. */
static const char comparison[] =
    "local function outcome(library, name, ...)\n"
    "  local results = table.pack(pcall(function(...)\n"
    "    if name ~= 'gmatch' then return library[name](...) end\n"
    "    local all = {}\n"
    "    for a, b in library.gmatch(...) do all[#all + 1] = ('%q %q'):format(a, b) end\n"
    "    return table.unpack(all)\n"
    "  end, ...))\n"
    "  if not results[1] then return 'error', results[2] end\n"
    "  for i = 1, results.n do results[i] = ('%q'):format(results[i]) end\n"
    "  return table.concat(results, ',')\n"
    "end\n"
    "local function compare(name, ...)\n"
    "  local ours, why = outcome(string, name, ...)\n"
    "  local theirs = outcome(real, name, ...)\n"
    "  if ours ~= theirs and not (why and why:find('malformed pattern')) then\n"
    "    error(('%s(%q, %q): %s, not %s'):format(name, select(1, ...), select(2, ...), ours, theirs))\n"
    "  end\n"
    "  return ours\n"
    "end\n"
    "local function any(list) return list[math.random(#list)] end\n"
    "local function some(list, most)\n"
    "  local text = ''\n"
    "  for _ = 1, math.random(0, most) do text = text .. any(list) end\n"
    "  return text\n"
    "end\n"
    "for byte = 0, 255 do\n"
    "  for letter in real.gmatch('acdglpsuwxzqACDGLPSUWXZQ.]', '.') do\n"
    "    assert(compare('find', string.char(byte), '%' .. letter) ~= 'error')\n"
    "  end\n"
    "end\n"
    "local letters = { 'a', 'a', 'b', 'b', ' ', '1', '(', ')', '-', ']', '^', '$', '\\0', '\\xe9' }\n"
    "local sound = { 'a', 'b', '.', 'a*', 'b+', '.-', '.*', 'a?', '%s*', '%w+', '%W', '[ab]', '[^a]+', "
    "'[a-b1]-',\n"
    "  '[]a]', '[%d-]', '[^%]]', '()', '(a*)', '(.-)', '((.)b?)', '(.)%1', '%b()', '%baa', '%f[%w]', "
    "'%f[%z]',\n"
    "  '^', '$', '%(', '*', '-', '\\0', '[\\x80-\\xff]' }\n"
    "local wild = { 'a', 'b', 'f', '.', '(', ')', '[', ']', '%', '^', '$', '*', '-', '?', '1', '0' }\n"
    "local replacements = { 'x', '', '<%0>', '%1', '%2%%', '%', '%x', 7, { a = 'A', b = false, [1] = 1.5 },\n"
    "  function(a, b) return b or a ~= 'a' and a .. a end, function() return {} end }\n"
    "local matched = 0\n"
    "for round = 1, 12000 do\n"
    "  local subject, pattern = some(letters, 10), round % 3 > 0 and some(sound, 4) or some(wild, 7)\n"
    "  if round % 3 > 0 and not real.find(pattern, '%1', 1, true) then assert(string.gmatch('', pattern)) "
    "end\n"
    "  local start = math.random(3) == 1 and math.random(-12, 12) or nil\n"
    "  compare('find', subject, pattern, start, math.random(8) == 1)\n"
    "  compare('gmatch', subject, pattern, start)\n"
    "  compare('gsub', subject, pattern, any(replacements), start)\n"
    "  if real.find(compare('match', subject, pattern, start), '^true,\"') then matched = matched + 1 end\n"
    "end\n"
    "assert(matched > 1000, 'too few of the random patterns match to show anything')\n"
    "for _, bad in ipairs { '%', '[a', '[', '(a', 'a)', '%b(', '%fa', '%1', '(%1)', '%0', ('()'):rep(33) } "
    "do\n"
    "  assert(not pcall(string.match, 'a', bad), bad)\n"
    "end\n";

static void compare_with_lua(lua_State *lua, G_GNUC_UNUSED void *context)
{
    library_open(lua);
    assert_int_equal(luaL_loadstring(lua, comparison), LUA_OK);
    library_push_globals(lua);

    /* Opening a library replaces the strings' methods, and the seed comes with a new generator. */
    luaopen_string(lua);
    lua_setfield(lua, -2, "real");
    luaopen_math(lua);
    lua_getfield(lua, -1, "randomseed");
    lua_pushinteger(lua, 20240501);
    lua_call(lua, 1, 0);
    lua_setfield(lua, 2, "math");
    lua_settop(lua, 2);
    lua_setupvalue(lua, 1, 1);
    lua_call(lua, 0, 0);
}

TEST(patterns_behave_as_lua_s_own)
{
    struct sandbox *sandbox = sandbox_new(64 << 20);
    struct error err = { 0 };

    sandbox_run(sandbox, INT64_MAX, compare_with_lua, NULL, "comparison", &err);
    sandbox_free(sandbox);
    assert_string_equal(err.detail, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(patterns_behave_as_lua_s_own) };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
