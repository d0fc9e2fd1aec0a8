/* Compresses so many kilobytes of standard input and expands them again, with zlib or bzip2. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef BZ_NO_STDIO
#include <bzlib.h>

typedef unsigned length;
#define PACK(to, size, from, count) BZ2_bzBuffToBuffCompress(to, size, from, count, 9, 0, 0)
#define UNPACK(to, size, from, count) BZ2_bzBuffToBuffDecompress(to, size, from, count, 0, 0)

void bz_internal_error(int code)
{
    exit(code);
}
#else
#include <zlib.h>

typedef uLong length;
#define PACK(to, size, from, count) compress2((Bytef *)(to), size, (Bytef *)(from), count, 7)
#define UNPACK(to, size, from, count) uncompress((Bytef *)(to), size, (Bytef *)(from), count)
#endif

enum { ROOM = 10 << 20 };

int main(int argc, char **argv)
{
    static char plain[ROOM], packed[ROOM], again[ROOM];
    size_t wanted = argc == 2 ? strtoul(argv[1], NULL, 10) << 10 : 0;
    length size = (length)fread(plain, 1, wanted < ROOM ? wanted : ROOM, stdin);
    length packed_size = ROOM;
    length again_size = ROOM;
    if (PACK(packed, &packed_size, plain, size) != 0 ||
        UNPACK(again, &again_size, packed, packed_size) != 0)
        return 1;
    uint32_t hash = 0;
    for (length i = 0; i < packed_size; i++)
        hash = hash * 31 + (uint8_t)packed[i];
    printf("%u %u %08x\n", (unsigned)size, (unsigned)packed_size, hash);
    return again_size != size || memcmp(plain, again, size) != 0;
}
