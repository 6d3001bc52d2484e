// SPDX-License-Identifier: GPL-2.0-or-later
/* A little of each of many kinds of blending: on ARM, pixman has hand-written NEON for them. */
#include <pixman.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define WIDTH 43
#define HEIGHT 3

static pixman_image_t *image_of(pixman_format_code_t format)
{
	return pixman_image_create_bits(format, WIDTH, HEIGHT, NULL, 0);
}

static void blend(pixman_image_t *source, pixman_image_t *mask, pixman_image_t *screen)
{
	static const pixman_op_t operations[] = { PIXMAN_OP_SRC, PIXMAN_OP_OVER, PIXMAN_OP_ADD };

	for (size_t i = 0; i < 2 * COUNT(operations); i++)
		pixman_image_composite32(operations[i / 2], source, i % 2 ? mask : NULL, screen, 0,
					 0, 0, 0, 1, 0, WIDTH - 1, HEIGHT);
}

int main(void)
{
	pixman_color_t colour = { 0x1000, 0x2000, 0x3000, 0x8000 };
	pixman_image_t *sources[] = { image_of(PIXMAN_a8r8g8b8), image_of(PIXMAN_r5g6b5),
				      pixman_image_create_solid_fill(&colour),
				      image_of(PIXMAN_a8r8g8b8), image_of(PIXMAN_a8r8g8b8) };
	pixman_image_t *screens[] = { image_of(PIXMAN_r5g6b5), image_of(PIXMAN_a8r8g8b8) };
	pixman_image_t *mask = image_of(PIXMAN_a8);
	pixman_transform_t zoom;

	pixman_transform_init_scale(&zoom, pixman_fixed_1 / 2, pixman_fixed_1 / 2);
	pixman_image_set_transform(sources[3], &zoom);
	pixman_image_set_transform(sources[4], &zoom);
	pixman_image_set_filter(sources[4], PIXMAN_FILTER_BILINEAR, NULL, 0);
	for (size_t i = 0; i < COUNT(sources); i++)
		for (size_t j = 0; j < COUNT(screens); j++)
			blend(sources[i], mask, screens[j]);
	return 0;
}
