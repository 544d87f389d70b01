// PNG and JPEG files, as bytes by line, column and channel.
#ifndef NNLUA_IO_IMAGE_H
#define NNLUA_IO_IMAGE_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

constexpr size_t MOST_PIXELS = (size_t)1 << 27;

typedef struct {
    size_t height, width, channels;
} ImageSize;

typedef struct {
    ImageSize size;       // of the pixels: grey or red, green and blue, and then perhaps alpha
    uint8_t *pixels;      // from malloc
    unsigned orientation; // as EXIF counts, from 1 to 8
    char problem[256];
} Image;

// Each returns false after it has described the problem, and leaves nothing to be freed.
// The size as a viewer shows it, with 1 or 3 channels.
bool image_measure(Image *, const char *path);
// Turns it upright, lays it on white, and stretches it to the size.
bool image_read(Image *, const char *path, ImageSize, uint8_t *to);

// For the decoders. Without a wanted size they read only the header.
bool png_decode(Image *, FILE *, const ImageSize *wanted);
bool jpeg_decode(Image *, FILE *, const ImageSize *wanted);
[[gnu::format(printf, 2, 3)]] bool image_fail(Image *, const char *format, ...);
bool image_check_size(Image *);
bool image_allocate(Image *);
void image_read_exif(Image *, const uint8_t *tiff, size_t bytes);

// Writes a PNG file and gives its bytes, or 0 if that fails. For nullptr, gives the room to leave.
size_t png_encode(char *to, size_t room, const uint8_t *pixels, ImageSize);

#endif
