// Rows of fields from delimited text, through libcsv. The start of the file can be read again and
// again, so that its dialect can be tried out.
#ifndef NNLUA_IO_CSV_H
#define NNLUA_IO_CSV_H

#include <csv.h>

#include "io/cells.h"
#include "io/text.h"

enum { CSV_MOST_COLUMNS = 100000, CSV_MOST_ROW_BYTES = 4 << 20, CSV_SHORT_FIELD = 32 };

// As a separator: any run of spaces and tabs.
constexpr char CSV_BLANKS = '\0';

typedef struct {
    const Field *fields; // without quotes or outer spaces; a zero byte and some slack follow each
    const bool *are_quoted;
    size_t count, line;
} CsvRow;

// Gets each row that is not blank. Returns whether to go on.
typedef bool CsvVisitor(void *context, const CsvRow *);

typedef struct {
    Text text;
    struct csv_parser parser;
    size_t head_start, head_size;

    CsvVisitor *visit;
    void *context;
    bool stopped, is_blank, after_return, splits_at_blanks;
    bool in_remark; // a line that starts with "# ", which no open quote can prolong
    bool in_quotes; // of the field that is being parsed
    size_t line, lines_in_row, count, used, fed_since_row;
    Field fields[CSV_MOST_COLUMNS];
    bool are_quoted[CSV_MOST_COLUMNS];
    char row[CSV_MOST_ROW_BYTES + CSV_SHORT_FIELD];
    char head[2 * CSV_MOST_ROW_BYTES + (1 << 16)]; // shows two rows, or that they are too long
} Csv;

// `parser` must be zero, and `text` just opened.
void csv_open(Csv *);
// Visits the rows of the file's start. A fault in the text ends that quietly, unless `complains`.
void csv_peek(Csv *, char separator, bool complains, CsvVisitor *, void *context);
// Visits every row: the first call starts, and the second goes on while it gives true.
void csv_read(Csv *, char separator, CsvVisitor *, void *context);
bool csv_read_more(Csv *);
void csv_close(Csv *);

#endif
