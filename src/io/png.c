// Through libpng's full interface, since its simple one takes 16 bits to be linear light.
#include <png.h>

#include "io/image.h"

static void on_error(png_structp png, const char *message) {
    image_fail(png_get_error_ptr(png), "it is a damaged PNG file (%s)", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp, const char *) {}

static bool read_pixels(Image *image, png_structp png, png_infop info, bool wants_pixels) {
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    image->size = (ImageSize){png_get_image_height(png, info), png_get_image_width(png, info), 0};
    if (!image_check_size(image)) return false;
    png_uint_32 bytes = 0;
    png_bytep exif = nullptr;
    if (png_get_eXIf_1(png, info, &bytes, &exif)) image_read_exif(image, exif, bytes);
    png_set_expand(png);
    png_set_scale_16(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    image->size.channels = png_get_channels(png, info);
    if (!wants_pixels) return true;
    if (!image_allocate(image)) return false;
    for (int pass = 0; pass < passes; pass++)
        for (size_t line = 0; line < image->size.height; line++)
            png_read_row(png, image->pixels + line * image->size.width * image->size.channels,
                         nullptr);
    png_read_end(png, nullptr);
    return true;
}

static bool try_to_read(Image *image, png_structp png, png_infop info, bool wants_pixels) {
    if (setjmp(png_jmpbuf(png))) return false;
    return read_pixels(image, png, info, wants_pixels);
}

bool png_decode(Image *image, FILE *file, const ImageSize *wanted) {
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, image, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_init_io(png, file);
    bool decoded = info ? try_to_read(image, png, info, wanted)
                        : image_fail(image, "there is not enough memory");
    png_destroy_read_struct(&png, &info, nullptr);
    return decoded;
}

size_t png_encode(char *to, size_t room, const uint8_t *pixels, ImageSize size) {
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)size.width,
                     .height = (png_uint_32)size.height,
                     .format = size.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
    if (!to) return PNG_IMAGE_PNG_SIZE_MAX(png);
    return png_image_write_to_memory(&png, to, &room, 0, pixels, 0, nullptr) ? room : 0;
}
