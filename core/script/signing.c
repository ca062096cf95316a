#include "script/signing.h"

#include "script/sandbox.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <sodium.h>

/* Nothing can interrupt these functions. */
#define BYTES_MAX_MIB 4
#define RSA_BITS_MAX 4096

static const unsigned char *check_bytes(lua_State *lua, int argument, size_t *length)
{
    const char *bytes = luaL_checklstring(lua, argument, length);

    luaL_argcheck(lua, *length <= BYTES_MAX_MIB << 20, argument,
                  "more than " G_STRINGIFY(BYTES_MAX_MIB) " MiB");
    return (const unsigned char *)bytes;
}

static int check_alphabet(lua_State *lua, int argument)
{
    static const char *const names[] = { "standard", "url", NULL };

    return luaL_checkoption(lua, argument, "standard", names) == 0 ? sodium_base64_VARIANT_ORIGINAL
                                                                   : sodium_base64_VARIANT_URLSAFE_NO_PADDING;
}

static int encode_base64(lua_State *lua)
{
    size_t length = 0;
    const unsigned char *bytes = check_bytes(lua, 1, &length);
    int alphabet = check_alphabet(lua, 2);
    size_t size = sodium_base64_encoded_len(length, alphabet);

    lua_pushstring(lua, sodium_bin2base64(lua_newuserdatauv(lua, size, 0), size, bytes, length, alphabet));
    return 1;
}

static int decode_base64(lua_State *lua)
{
    size_t length = 0;
    const char *text = (const char *)check_bytes(lua, 1, &length);
    int alphabet = check_alphabet(lua, 2);
    void *bytes = lua_newuserdatauv(lua, length, 0);
    size_t decoded = 0;

    if (sodium_base642bin(bytes, length, text, length, NULL, &decoded, NULL, alphabet) == 0)
        lua_pushlstring(lua, bytes, decoded);
    else
        lua_pushnil(lua);
    return 1;
}

static int hmac_sha256(lua_State *lua)
{
    size_t key_length = 0;
    size_t length = 0;
    const unsigned char *key = check_bytes(lua, 1, &key_length);
    const unsigned char *bytes = check_bytes(lua, 2, &length);
    unsigned char digest[crypto_auth_hmacsha256_BYTES];
    crypto_auth_hmacsha256_state state;

    crypto_auth_hmacsha256_init(&state, key, key_length);
    crypto_auth_hmacsha256_update(&state, bytes, length);
    crypto_auth_hmacsha256_final(&state, digest);
    lua_pushlstring(lua, (const char *)digest, sizeof digest);
    return 1;
}

static int sign_rs256(lua_State *lua)
{
    size_t pem_length = 0;
    size_t length = 0;
    const unsigned char *pem = check_bytes(lua, 1, &pem_length);
    const unsigned char *bytes = check_bytes(lua, 2, &length);
    unsigned char signature[RSA_BITS_MAX / 8];
    size_t signature_length = sizeof signature;

    BIO *source = BIO_new_mem_buf(pem, (int)pem_length);
    /* Without a passphrase to try, OpenSSL would ask the terminal for one. */
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    EVP_MD_CTX *signer = EVP_MD_CTX_new();
    bool done = key != NULL && EVP_PKEY_is_a(key, "RSA") && EVP_PKEY_get_bits(key) <= RSA_BITS_MAX &&
                EVP_DigestSignInit(signer, NULL, EVP_sha256(), NULL, key) == 1 &&
                EVP_DigestSign(signer, signature, &signature_length, bytes, length) == 1;
    EVP_MD_CTX_free(signer);
    EVP_PKEY_free(key);
    BIO_free(source);
    ERR_clear_error();

    luaL_argcheck(lua, done, 1,
                  "not an unencrypted RSA private key in PEM, of at most " G_STRINGIFY(RSA_BITS_MAX) " bits");
    lua_pushlstring(lua, (const char *)signature, signature_length);
    return 1;
}

void signing_open(lua_State *lua)
{
    static const luaL_Reg helpers[] = {
        { "base64_encode", encode_base64 },
        { "base64_decode", decode_base64 },
        { "hmac_sha256", hmac_sha256 },
        { "sign_rs256", sign_rs256 },
        { 0 },
    };

    luaL_setfuncs(lua, helpers, 0);
}
