/* Draws a square picture with so many pixels on a side, and takes it through JPEG, scaling and PNG
 * with the stb libraries. */
#include <stdint.h>
#include <stdio.h>

#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_PERLIN_IMPLEMENTATION
#define STBI_NO_SIMD
#define STBI_NO_THREAD_LOCALS
#include <stb_image.h>
#include <stb_image_resize.h>
#include <stb_image_write.h>
#include <stb_perlin.h>

enum { CHANNELS = 3, MAX_SIDE = 1500, ROOM = MAX_SIDE * MAX_SIDE * CHANNELS };

static uint8_t picture[ROOM], file[ROOM];
static int file_size;

static void append(void *context, void *bytes, int size)
{
    (void)context;
    memcpy(file + file_size, bytes, (size_t)size);
    file_size += size;
}

static uint8_t *read_back(void)
{
    int width, height;
    uint8_t *pixels = stbi_load_from_memory(file, file_size, &width, &height, NULL, CHANNELS);
    uint32_t hash = 0;
    for (int i = 0; i < width * height * CHANNELS; i++)
        hash = hash * 31 + pixels[i];
    printf("%d %dx%d %08x\n", file_size, width, height, hash);
    file_size = 0;
    return pixels;
}

int main(int argc, char **argv)
{
    int side = argc == 2 ? (int)strtol(argv[1], NULL, 10) : 0;
    int less = side * 3 / 4;
    if (side < 4 || side > MAX_SIDE)
        return 2;
    for (int i = 0; i < side * side * CHANNELS; i++) {
        int pixel = i / CHANNELS;
        int row = pixel / side;
        float noise = stb_perlin_noise3((float)(pixel % side) / 40, (float)row / 40,
                                        (float)(i % CHANNELS) / 2, 0, 0, 0);
        picture[i] = (uint8_t)(128 + 100 * noise);
    }
    stbi_write_jpg_to_func(append, NULL, side, side, CHANNELS, picture, 92);
    uint8_t *pixels = read_back();
    stbir_resize_uint8(pixels, side, side, 0, picture, less, less, 0, CHANNELS);
    stbi_image_free(pixels);
    stbi_write_png_to_func(append, NULL, less, less, CHANNELS, picture, 0);
    stbi_image_free(read_back());
    return 0;
}
