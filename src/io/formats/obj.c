/* Wavefront's OBJ: its vertices ("v") and faces ("f"). */
#include "base/number.h"
#include "io/formats/formats.h"
#include "io/table.h"

/* A corner is "vertex/texture/normal". Vertices count from 1, or backwards from the latest. */
static sps_status read_face(sps_draft *draft, sps_text *text, sps_span line, int64_t so_far, sps_error *err) {
    sps_polygon polygon = {.vertices = draft->frame.cloud.count};
    for (sps_span word; !sps_span_empty(word = sps_next_word(&line)) && *word.begin != '#';) {
        if (sps_span_is(word, "\\") && sps_next_line(text, &line))
            continue;
        uint64_t bits = 0;
        const char *end = sps_scan_integer(word.begin, true, &bits);
        if (!end || (end != word.end && *end != '/'))
            return sps_invalid(err, "got \"%.*s\", expected a vertex number", SPS_QUOTE(word));
        const double number = (double)(int64_t)bits;
        SPS_TRY(sps_draft_corner(draft, &polygon, number < 0 ? (double)so_far + number : number - 1, err));
    }
    return polygon.corners >= 3 ? SPS_OK : sps_invalid(err, "a face has only %" PRId64 " corners", polygon.corners);
}

static int words_of_first_vertex(sps_text text) {
    int count = 0;
    for (sps_span line, word; count == 0 && sps_next_line(&text, &line);)
        if (sps_span_is(sps_next_word(&line), "v"))
            while (!sps_span_empty(word = sps_next_word(&line)) && *word.begin != '#')
                count++;
    return count;
}

sps_status sps_read_obj(sps_draft *draft, sps_error *err) {
    sps_text text;
    draft->frame.format = "OBJ";
    SPS_TRY(sps_text_decode(draft->file, &draft->arena, &text, err));
    const int words = words_of_first_vertex(text);
    if (words == 0)
        return sps_invalid(err, "has no vertex line \"v X Y Z\"");
    if (words >= 6) /* a common extension, often on only some of the vertices */
        sps_draft_skip(draft, "colours");
    SPS_TRY(sps_schema_parse(&draft->schema, "x,y,z", SPS_F64, err));
    SPS_TRY(sps_read_table(draft, text, (sps_table_style){.separator = ' ', .allows_more = true, .prefix = "v"}, err));
    int64_t so_far = 0;
    for (sps_span line; sps_next_line(&text, &line);) {
        const sps_span key = sps_next_word(&line);
        const int letter = key.end - key.begin == 1 ? *key.begin | 0x20 : 0;
        so_far += letter == 'v';
        const sps_status status = letter == 'f' ? read_face(draft, &text, line, so_far, err) : SPS_OK;
        if (status != SPS_OK)
            return sps_at_line(&text, key.begin, status, err);
    }
    return SPS_OK;
}
