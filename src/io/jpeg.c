#include <setjmp.h>
#include <string.h>

#include "io/image.h"

// These need stdio.h before them.
#include <jerror.h>
#include <jpeglib.h>

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    Image *image;
} Decoder;

static void on_error(j_common_ptr jpeg) {
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    image_fail(((Decoder *)jpeg)->image, "it is a damaged or unusual JPEG file (%s)", message);
    longjmp(((Decoder *)jpeg)->escape, 1);
}

// libjpeg only warns of lost pixels, and fills them with grey. Many cameras earn the other
// warnings.
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    bool is_harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR ||
                       code == JWRN_NOT_SEQUENTIAL || code == JWRN_ADOBE_XFORM;
    if (level < 0 && !is_harmless) on_error(jpeg);
}

// Each scan goes over the whole image, however few bytes it has.
static void limit_scans(j_common_ptr jpeg) {
    enum { MOST_SCANS = 500 };
    Decoder *decoder = (Decoder *)jpeg;
    if (decoder->jpeg.input_scan_number <= MOST_SCANS) return;
    image_fail(decoder->image, "it has more scans than the limit of %d", MOST_SCANS);
    longjmp(decoder->escape, 1);
}

// Adobe's programs, from which such files come, store the inks inverted.
static void inks_to_colours(Image *image) {
    for (size_t i = 0; i < image->size.height * image->size.width; i++) {
        unsigned white = image->pixels[4 * i + 3];
        for (size_t channel = 0; channel < 3; channel++)
            image->pixels[3 * i + channel] =
                (uint8_t)((image->pixels[4 * i + channel] * white + 127) / 255);
    }
    image->size.channels = 3;
}

static bool read_pixels(Image *image, j_decompress_ptr jpeg, const ImageSize *wanted) {
    enum { EXIF_MARK = 6, SMALLEST_SCALE = 8 };
    jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xffff);
    jpeg_read_header(jpeg, TRUE);
    image->size = (ImageSize){jpeg->image_height, jpeg->image_width, (size_t)jpeg->num_components};
    if (!image_check_size(image)) return false;
    for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
        if (marker->data_length > EXIF_MARK && memcmp(marker->data, "Exif\0", EXIF_MARK) == 0)
            image_read_exif(image, marker->data + EXIF_MARK, marker->data_length - EXIF_MARK);
    if (!wanted) return true;
    if (jpeg->out_color_space == JCS_UNKNOWN) return image_fail(image, "it has unknown colours");

    // Decoding at a smaller scale is much quicker. It leaves at least twice the pixels each way.
    size_t shortest =
        image->size.height < image->size.width ? image->size.height : image->size.width;
    size_t longest = wanted->height > wanted->width ? wanted->height : wanted->width;
    while (jpeg->scale_denom < SMALLEST_SCALE && shortest / jpeg->scale_denom >= 4 * longest)
        jpeg->scale_denom *= 2;
    jpeg_start_decompress(jpeg);
    image->size =
        (ImageSize){jpeg->output_height, jpeg->output_width, (size_t)jpeg->output_components};
    if (!image_allocate(image)) return false;
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg,
                            &(JSAMPROW){image->pixels + jpeg->output_scanline * image->size.width *
                                                            image->size.channels},
                            1);
    if (jpeg->out_color_space == JCS_CMYK) inks_to_colours(image);
    return true;
}

static bool try_to_read(Decoder *decoder, FILE *file, const ImageSize *wanted) {
    if (setjmp(decoder->escape)) return false;
    jpeg_create_decompress(&decoder->jpeg);
    decoder->jpeg.progress = &decoder->progress;
    jpeg_stdio_src(&decoder->jpeg, file);
    return read_pixels(decoder->image, &decoder->jpeg, wanted);
}

bool jpeg_decode(Image *image, FILE *file, const ImageSize *wanted) {
    Decoder decoder = {.progress.progress_monitor = limit_scans, .image = image};
    decoder.jpeg.err = jpeg_std_error(&decoder.errors);
    decoder.errors.error_exit = on_error, decoder.errors.emit_message = on_message;
    bool decoded = try_to_read(&decoder, file, wanted);
    jpeg_destroy_decompress(&decoder.jpeg);
    return decoded;
}
