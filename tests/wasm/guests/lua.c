/* Runs the Lua script on standard input, with the argument as its `...`. */
#include <lauxlib.h>
#include <lualib.h>

int main(int argc, char **argv)
{
    lua_State *state = luaL_newstate();
    luaL_requiref(state, LUA_GNAME, luaopen_base, 1);
    luaL_requiref(state, LUA_TABLIBNAME, luaopen_table, 1);
    luaL_requiref(state, LUA_STRLIBNAME, luaopen_string, 1);
    luaL_requiref(state, LUA_MATHLIBNAME, luaopen_math, 1);
    if (argc != 2 || luaL_loadfile(state, NULL) != LUA_OK)
        return 2;
    lua_pushstring(state, argv[1]);
    lua_call(state, 1, 0);
    return 0;
}
