// SPDX-License-Identifier: GPL-2.0-or-later
/* Blends translucent pixels over an RGB565 screen with the system's pixman, which has NEON for it.
 */
#include <pixman.h>
#include <stdlib.h>

enum {
	WIDTH = 320,
	HEIGHT = 240
};

/* blend_rgb565 ROUNDS */
int main(int argc, char **argv)
{
	pixman_image_t *screen = pixman_image_create_bits(PIXMAN_r5g6b5, WIDTH, HEIGHT, NULL, 0);
	pixman_image_t *sprite = pixman_image_create_bits(PIXMAN_a8r8g8b8, WIDTH, HEIGHT, NULL, 0);
	uint32_t *pixels = pixman_image_get_data(sprite);

	for (uint32_t i = 0; i < WIDTH * HEIGHT; i++)
		pixels[i] = 0x80000000 | (i * 0x10305 & 0x7f7f7f);
	for (int left = argc > 1 ? atoi(argv[1]) : 1; left > 0; left--)
		for (int x = 0; x < 16; x++)
			pixman_image_composite32(PIXMAN_OP_OVER, sprite, NULL, screen, 0, 0, 0, 0,
						 x, 0, WIDTH - x, HEIGHT);
	return 0;
}
