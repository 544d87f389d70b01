#include "io/image.h"

#include <fcntl.h>
#include <libexif/exif-data.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/resize.h"

bool image_fail(Image *image, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!image->problem[0])
        (void)vsnprintf(image->problem, sizeof image->problem, format, arguments);
    va_end(arguments);
    return false;
}

bool image_check_size(Image *image) {
    return image->size.height * image->size.width <= MOST_PIXELS ||
           image_fail(image, "it has %zu x %zu pixels: the limit is %zu in all", image->size.height,
                      image->size.width, MOST_PIXELS);
}

bool image_allocate(Image *image) {
    image->pixels = malloc(image->size.height * image->size.width * image->size.channels);
    return image->pixels || image_fail(image, "there is not enough memory");
}

void image_read_exif(Image *image, const uint8_t *tiff, size_t bytes) {
    enum { MARK = 6, MOST = 65535 };
    uint8_t *marked = bytes <= MOST ? malloc(MARK + bytes) : nullptr;
    if (!marked) return;
    memcpy(marked, "Exif\0", MARK);
    memcpy(marked + MARK, tiff, bytes);
    ExifData *exif = exif_data_new_from_data(marked, (unsigned)(MARK + bytes));
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (entry && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2) {
        unsigned value = exif_get_short(entry->data, exif_data_get_byte_order(exif));
        if (value >= 1 && value <= 8) image->orientation = value;
    }
    exif_data_unref(exif);
    free(marked);
}

// By its first byte, since a name may mislead. A named pipe must not make it wait.
static bool decode(Image *image, const char *path, const ImageSize *wanted) {
    *image = (Image){.orientation = 1};
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    FILE *file = descriptor < 0 ? nullptr : fdopen(descriptor, "rb");
    if (!file) return image_fail(image, "%m"), close(descriptor), false;
    int first = getc(file);
    if (first != EOF) first = ungetc(first, file);
    bool decoded = false;
    if (first == 0x89 || first == 0xff)
        decoded = (first == 0x89 ? png_decode : jpeg_decode)(image, file, wanted);
    else if (ferror(file))
        image_fail(image, "%m");
    else
        image_fail(image, first == EOF ? "it is empty" : "it is neither a PNG nor a JPEG file");
    (void)fclose(file);
    if (!decoded) free(image->pixels);
    return decoded;
}

static ImageSize turned(ImageSize size, unsigned orientation) {
    return orientation > 4 ? (ImageSize){size.width, size.height, size.channels} : size;
}

bool image_measure(Image *image, const char *path) {
    if (!decode(image, path, nullptr)) return false;
    image->size = turned(image->size, image->orientation);
    image->size.channels = image->size.channels > 2 ? 3 : 1;
    return true;
}

// Leaves no alpha, and no more channels than are wanted. Grey is the luma of BT.601.
static void flatten(Image *image, size_t wanted) {
    size_t given = image->size.channels, colours = given > 2 ? 3 : 1,
           kept = wanted < colours ? wanted : colours;
    for (size_t i = 0; kept < given && i < image->size.height * image->size.width; i++) {
        const uint8_t *from = image->pixels + i * given;
        unsigned alpha = given > colours ? from[colours] : 255;
        for (size_t channel = 0; channel < kept; channel++) {
            unsigned value = kept < colours
                                 ? (299U * from[0] + 587U * from[1] + 114U * from[2] + 500) / 1000
                                 : from[channel];
            image->pixels[i * kept + channel] =
                (uint8_t)((value * alpha + 255 * (255 - alpha) + 127) / 255);
        }
    }
    image->size.channels = kept;
}

// `from` has the orientation, and perhaps only one channel.
static void turn_upright(uint8_t *to, ImageSize size, const uint8_t *from, size_t channels,
                         unsigned orientation) {
    static const bool from_bottom[9] = {[3] = true, [4] = true, [6] = true, [7] = true};
    static const bool from_right[9] = {[2] = true, [3] = true, [7] = true, [8] = true};
    ImageSize stored = turned(size, orientation);
    for (size_t line = 0; line < size.height; line++)
        for (size_t column = 0; column < size.width; column++) {
            size_t y = orientation > 4 ? column : line, x = orientation > 4 ? line : column;
            if (from_bottom[orientation]) y = stored.height - 1 - y;
            if (from_right[orientation]) x = stored.width - 1 - x;
            for (size_t channel = 0; channel < size.channels; channel++)
                *to++ = from[(y * stored.width + x) * channels + (channels > 1 ? channel : 0)];
        }
}

bool image_read(Image *image, const char *path, ImageSize size, uint8_t *to) {
    if (!decode(image, path, &size)) return false;
    flatten(image, size.channels);
    ImageSize stored = turned(size, image->orientation);
    uint8_t *resized = resize(image->pixels, image->size, stored.height, stored.width);
    if (resized) turn_upright(to, size, resized, image->size.channels, image->orientation);
    if (resized != image->pixels) free(resized);
    free(image->pixels);
    return resized || image_fail(image, "there is not enough memory");
}
