/* Geomview's OFF: a keyword, the counts, a line for each vertex and a line for each face. */
#include <strings.h>

#include "io/formats/formats.h"
#include "io/table.h"

typedef struct {
    bool has_normals, has_colours;
    int64_t vertices, faces;
} header;

static sps_status read_header(sps_text *text, header *out, sps_error *err) {
    sps_span line;
    if (!sps_next_content(text, &line))
        return sps_invalid(err, "is empty");
    const size_t prefix = strspn(line.begin, "STCNstcn");
    if (strncasecmp(line.begin + prefix, "OFF", 3) == 0) { /* the keyword is optional */
        out->has_normals = strcspn(line.begin, "Nn") < prefix;
        out->has_colours = strcspn(line.begin, "Cc") < prefix;
        line = sps_span_trim((sps_span){line.begin + prefix + 3, line.end}); /* ModelNet glues the counts to it */
        if ((sps_span_empty(line) || *line.begin == '#') && !sps_next_content(text, &line))
            return sps_invalid(err, "is cut off before its counts");
    }
    sps_span rest = line;
    if (!sps_span_count(sps_next_word(&rest), &out->vertices) || !sps_span_count(sps_next_word(&rest), &out->faces))
        return sps_invalid(err, "line %zu: got \"%.*s\", expected OFF and the counts of vertices and faces",
                           sps_line_number(text, line.begin), SPS_QUOTE(line));
    return SPS_OK;
}

static sps_status read_face(sps_draft *draft, sps_span line, sps_polygon *polygon, sps_error *err) {
    int64_t corners = 0, index = 0;
    bool valid = sps_span_count(sps_next_word(&line), &corners);
    for (polygon->corners = 0; valid && polygon->corners < corners;)
        if ((valid = sps_span_count(sps_next_word(&line), &index)))
            SPS_TRY(sps_draft_corner(draft, polygon, (double)index, err));
    return valid ? SPS_OK : sps_invalid(err, "expected a face: a count, and as many vertex indices");
}

sps_status sps_read_off(sps_draft *draft, sps_error *err) {
    sps_text text;
    header head = {0};
    draft->frame.format = "OFF";
    SPS_TRY(sps_text_decode(draft->file, &draft->arena, &text, err));
    SPS_TRY(read_header(&text, &head, err));
    SPS_TRY(sps_schema_parse(&draft->schema, head.has_normals ? "x,y,z,nx,ny,nz" : "x,y,z", SPS_F64, err));
    if (head.has_colours) /* writers disagree on their count and range */
        sps_draft_skip(draft, "colours");
    SPS_TRY(sps_read_rows(draft, &text, head.vertices, (sps_table_style){.separator = ' ', .allows_more = true}, err));
    sps_polygon polygon = {.vertices = head.vertices};
    for (int64_t face = 0; face < head.faces; face++) {
        sps_span line;
        if (!sps_next_content(&text, &line))
            return sps_invalid(err, "is cut off after %" PRId64 " of its %" PRId64 " faces", face, head.faces);
        const sps_status status = read_face(draft, line, &polygon, err);
        if (status != SPS_OK)
            return sps_at_line(&text, line.begin, status, err);
    }
    return SPS_OK;
}
