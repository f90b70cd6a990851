/* runtime/format/layout.h gives the contents of each. */
#include "backend/demands.h"

#include "ir/state.h"

static void describe_states(EngineBuild *engine, const Op *func)
{
    State state;
    int count = 0;
    for (int position = 0; next_state(func, &position, &state);)
        count++;
    if (!count)
        return;
    FILE *out = backend_engine_annex(engine, ENGINE_SECTION_STATE);
    codec_put_number(out, count);
    for (int position = 0; next_state(func, &position, &state);) {
        codec_put_number(out, state.input);
        codec_put_number(out, state.output);
        codec_put_number(out, state.appends);
        codec_put_number(out, state.axis);
    }
}

void demands_describe(EngineBuild *engine, const Program *program)
{
    const StringList *operators = &program->catalog->operators;
    if (operators->strings.count)
        codec_put_strings(backend_engine_annex(engine, ENGINE_SECTION_PLUGINS),
                          operators->strings.at, operators->strings.count);
    describe_states(engine, program->func);
}
