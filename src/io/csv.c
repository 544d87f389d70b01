#include "io/csv.h"

#include <string.h>

enum { PIECE = 1 << 14 };

bool csv_open(Csv *csv, Input *input, const char *encoding) {
    if (!text_open(&csv->text, input, encoding)) return false;
    csv->head_size = text_read(&csv->text, csv->head, sizeof csv->head);
    csv->head_start = csv->head_size >= 3 && memcmp(csv->head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    return !input->problem[0];
}

void csv_close(Csv *csv) {
    csv_free(&csv->parser);
    text_close(&csv->text);
}

static void stop(Csv *csv, const char *problem) {
    if (!csv->stopped) input_fail(csv->text.input, "line %zu: %s", csv->line, problem);
    csv->stopped = true;
}

static void stop_at_long_row(Csv *csv) {
    stop(csv, "a row is limited to 100,000 columns and 4 MB (is a quote left open?)");
}

static void on_field(void *text, size_t length, void *context) {
    Csv *csv = context;
    if (csv->count == CSV_MOST_COLUMNS || csv->used + length >= sizeof csv->row)
        stop_at_long_row(csv);
    if (csv->stopped) return;
    char *copy = csv->row + csv->used;
    if (length) memcpy(copy, text, length);
    for (size_t i = 0; csv->has_quotes && i < length; i++)
        csv->lines_in_row +=
            copy[i] == '\r' || (copy[i] == '\n' && (i == 0 || copy[i - 1] != '\r'));
    Field field = field_trim((Field){copy, length});
    copy[field.text - copy + field.length] = '\0';
    csv->used += length + 1;
    csv->is_blank &= field.length == 0;
    csv->fields[csv->count++] = field;
}

static void on_row(int ending, void *context) {
    Csv *csv = context;
    if (csv->stopped) return;
    bool ends_pair = ending == '\n' && csv->after_return && csv->count == 0;
    if (!csv->is_blank)
        csv->stopped = !csv->visit(csv->context, &(CsvRow){csv->fields, csv->count, csv->line});
    csv->line += csv->lines_in_row + !ends_pair;
    csv->after_return = ending == '\r';
    csv->is_blank = true;
    csv->lines_in_row = csv->count = csv->used = csv->fed_since_row = 0;
}

static const unsigned char LENIENT = CSV_REPALL_NL,
                           STRICT = CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI;

static void feed(Csv *csv, const char *text, size_t length) {
    for (size_t done = 0; done < length && !csv->stopped;) {
        size_t piece = length - done < PIECE ? length - done : PIECE;
        csv->fed_since_row += piece;
        csv->has_quotes = csv->parser.quoted || memchr(text + done, '"', piece);
        size_t taken = csv_parse(&csv->parser, text + done, piece, on_field, on_row, csv);
        done += taken;
        if (csv->fed_since_row > sizeof csv->row + PIECE) stop_at_long_row(csv);
        if (taken == piece) continue;
        csv->fed_since_row -=
            csv->fed_since_row < piece - taken ? csv->fed_since_row : piece - taken;
        if (csv_error(&csv->parser) != CSV_EPARSE) {
            stop(csv, "not enough memory");
        } else if (csv->parser.quoted) {
            stop(csv, "a quoted field goes on after its closing quote (is a quote left open?)");
        } else { // a quote inside a plain field, as in 5" nail, is only text
            csv_set_opts(&csv->parser, LENIENT);
            csv_parse(&csv->parser, text + done++, 1, on_field, on_row, csv);
            csv_set_opts(&csv->parser, STRICT);
        }
    }
}

static void start(Csv *csv, char separator, CsvVisitor *visit, void *context) {
    csv_free(&csv->parser);
    csv_init(&csv->parser, STRICT);
    csv_set_delim(&csv->parser, (unsigned char)separator);
    csv_set_blk_size(&csv->parser, PIECE);
    csv->visit = visit;
    csv->context = context;
    csv->stopped = csv->after_return = false;
    csv->is_blank = true;
    csv->line = 1;
    csv->lines_in_row = csv->count = csv->used = csv->fed_since_row = 0;
    feed(csv, csv->head + csv->head_start, csv->head_size - csv->head_start);
}

static void finish(Csv *csv) {
    if (csv->text.has_bad_bytes)
        stop(csv,
             "these bytes do not fit the text's encoding, which is UTF-8 unless an option names "
             "another, as in encoding = \"windows-1252\" or \"UTF-16\"");
    if (!csv->stopped && csv_fini(&csv->parser, on_field, on_row, csv) != 0)
        stop(csv, "a quote is never closed");
}

void csv_peek(Csv *csv, char separator, bool complains, CsvVisitor *visit, void *context) {
    start(csv, separator, visit, context);
    if (csv->text.has_ended || csv->text.has_bad_bytes) finish(csv);
    if (!complains) csv->text.input->problem[0] = '\0';
}

void csv_read(Csv *csv, char separator, CsvVisitor *visit, void *context) {
    start(csv, separator, visit, context);
    csv->head_start = csv->head_size = 0;
    for (size_t size = 1; size > 0 && !csv->stopped;) {
        size = text_read(&csv->text, csv->head, sizeof csv->text.bytes);
        feed(csv, csv->head, size);
    }
    finish(csv);
}
