#include "io/csv.h"

#include <string.h>

enum { PIECE = 1 << 14 };

void csv_open(Csv *csv) {
    csv->head_size = text_read(&csv->text, csv->head, sizeof csv->head);
    csv->head_start = csv->head_size >= 3 && memcmp(csv->head, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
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
    if (csv->count == CSV_MOST_COLUMNS || csv->used + length >= CSV_MOST_ROW_BYTES)
        stop_at_long_row(csv);
    if (csv->stopped || (csv->splits_at_blanks && !length && !csv->in_quotes)) return;
    const char *whole = length ? text : "";
    for (size_t i = 0; csv->in_quotes && i < length; i++)
        csv->lines_in_row +=
            whole[i] == '\r' || (whole[i] == '\n' && (i == 0 || whole[i - 1] != '\r'));
    Field field = field_trim((Field){whole, length});
    char *copy = csv->row + csv->used;
    // The parser's buffer is a whole piece, and a fixed length spares a call.
    if (length > 0 && length <= CSV_SHORT_FIELD)
        memcpy(copy, field.text, CSV_SHORT_FIELD);
    else
        memcpy(copy, field.text, field.length);
    copy[field.length] = '\0';
    field.text = copy;
    csv->used += length + 1;
    csv->is_blank &= field.length == 0;
    csv->are_quoted[csv->count] = csv->in_quotes;
    csv->in_quotes = false;
    csv->fields[csv->count++] = field;
}

static void on_row(int ending, void *context) {
    Csv *csv = context;
    if (csv->stopped) return;
    bool ends_pair = ending == '\n' && csv->after_return && csv->count == 0;
    CsvRow row = {csv->fields, csv->are_quoted, csv->count, csv->line};
    if (!csv->is_blank || (row.count == 1 && row.are_quoted[0]))
        csv->stopped = !csv->visit(csv->context, &row);
    csv->line += csv->lines_in_row + (!ends_pair && !csv->in_remark);
    csv->after_return = ending == '\r';
    csv->is_blank = true;
    csv->lines_in_row = csv->count = csv->used = csv->fed_since_row = 0;
}

static const unsigned char LENIENT = CSV_REPALL_NL,
                           STRICT = CSV_REPALL_NL | CSV_STRICT | CSV_STRICT_FINI;

// libcsv tells whether a field is quoted only between calls, so each call ends at a quote.
static void parse(Csv *csv, const char *text, size_t length) {
    for (size_t done = 0; done < length && !csv->stopped;) {
        const char *quote = memchr(text + done, '"', length - done);
        size_t piece = quote ? (size_t)(quote + 1 - text) - done : length - done;
        csv->fed_since_row += piece;
        size_t taken = csv_parse(&csv->parser, text + done, piece, on_field, on_row, csv);
        csv->in_quotes = csv->parser.quoted;
        done += taken;
        if (csv->fed_since_row > CSV_MOST_ROW_BYTES + PIECE) stop_at_long_row(csv);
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

// libcsv knows one separator, so tabs become spaces.
static void parse_blanks(Csv *csv, const char *text, size_t length) {
    char spaced[PIECE];
    for (size_t i = 0; i < length; i++) spaced[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
    parse(csv, spaced, length);
}

static bool ends_line(char c) {
    return c == '\n' || c == '\r';
}

// The length of the text before the next line that starts with #, or in a remark, before its end.
static size_t piece_length(const Csv *csv, const char *text, size_t length) {
    size_t end = 0;
    if (csv->in_remark) {
        while (end < length && !ends_line(text[end])) end++;
        return end;
    }
    for (const char *at = text; (at = memchr(at + 1, '#', length - (size_t)(at + 1 - text)));)
        if (ends_line(at[-1])) return (size_t)(at - text);
    return length;
}

static void feed(Csv *csv, const char *text, size_t length) {
    for (const char *end = text + length; text < end && !csv->stopped; text += length) {
        length = end - text < PIECE ? (size_t)(end - text) : PIECE;
        bool starts_row = csv->parser.pstate == 0;
        if (starts_row && *text == '#' && (length == 1 || text[1] == ' ' || text[1] == '#')) {
            csv->in_remark = true;
            csv_set_opts(&csv->parser, LENIENT);
        }
        length = piece_length(csv, text, length);
        (csv->splits_at_blanks ? parse_blanks : parse)(csv, text, length);
        if (length > 0) continue;
        csv_fini(&csv->parser, on_field, on_row, csv);
        csv_set_opts(&csv->parser, STRICT);
        csv->in_remark = false;
    }
}

static void start(Csv *csv, char separator, CsvVisitor *visit, void *context) {
    csv_free(&csv->parser);
    csv_init(&csv->parser, STRICT);
    csv->splits_at_blanks = separator == CSV_BLANKS;
    csv_set_delim(&csv->parser, csv->splits_at_blanks ? ' ' : (unsigned char)separator);
    csv_set_blk_size(&csv->parser, PIECE);
    csv->visit = visit;
    csv->context = context;
    csv->stopped = csv->after_return = csv->in_remark = csv->in_quotes = false;
    csv->is_blank = true;
    csv->line = 1;
    csv->lines_in_row = csv->count = csv->used = csv->fed_since_row = 0;
    feed(csv, csv->head + csv->head_start, csv->head_size - csv->head_start);
}

static void finish(Csv *csv) {
    if (csv->text.has_bad_bytes) stop(csv, TEXT_BAD_BYTES);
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
}

bool csv_read_more(Csv *csv) {
    size_t size = csv->stopped ? 0 : text_read(&csv->text, csv->head, sizeof csv->text.bytes);
    feed(csv, csv->head, size);
    if (size == 0) finish(csv);
    return size > 0;
}
