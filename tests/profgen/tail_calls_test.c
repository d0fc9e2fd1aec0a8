/* The search for tail calls in random graphs, against a list of all their ways. */
#include "profgen/generate/tail_calls.h"

#include "support/random.h"
#include "support/test.h"

enum { ROUNDS = 100000, FUNCTIONS = 9, MOST_JUMPS = 3, CALL = 1000 };

static uint64_t seed = 1;

struct ways {
    const edge_list *jumps;
    name_id goal;
    uint32_t limit, count, length;
    place path[FUNCTIONS], last_way[FUNCTIONS];
};

static void list_ways(struct ways *ways, name_id function, uint32_t length, unsigned passed)
{
    if (function == ways->goal) {
        ways->count++;
        ways->length = length;
        memcpy(ways->last_way, ways->path, sizeof ways->path);
        return;
    }
    passed |= 1u << function;
    FOR_EACH (jump, ways->jumps) {
        if (length < ways->limit && jump->owner == function && !(passed >> jump->target & 1)) {
            ways->path[length] = jump->from;
            list_ways(ways, jump->target, length + 1, passed);
        }
    }
}

static void draw_graph(struct tail_calls *graph)
{
    graph->is_jumped_to = NEW_ARRAY(bool, FUNCTIONS);
    graph->visits = NEW_ARRAY(struct visit, FUNCTIONS);
    for (name_id function = 0; function < FUNCTIONS; function++) {
        for (uint32_t left = random_below(&seed, MOST_JUMPS + 1); left > 0; left--) {
            struct edge jump = {function, (place)graph->jumps.count,
                                random_below(&seed, FUNCTIONS)};
            PUSH(&graph->jumps, jump);
            graph->is_jumped_to[jump.target] = true;
        }
    }
    for (name_id target = random_below(&seed, 2) + 1; target-- > 0;)
        PUSH(&graph->calls, (struct edge){CALL, CALL, target});
}

static void finds_a_way_just_if_it_is_the_only_one(void **state)
{
    (void)state;
    struct profgen_options options = {0};
    struct binary binary = {.options = &options};
    for (name_id function = 0; function < FUNCTIONS; function++)
        PUSH(&binary.functions.parts, (struct part){function, function + 1, .function = function});
    unsigned long_ways = 0;
    for (int round = 0; round < ROUNDS; round++) {
        struct tail_calls graph = {.binary = &binary};
        draw_graph(&graph);
        struct ways ways = {&graph.jumps, random_below(&seed, FUNCTIONS),
                            .limit = random_below(&seed, FUNCTIONS)};
        FOR_EACH (call, &graph.calls)
            list_ways(&ways, call->target, 0, 0);
        options.max_tail_calls = ways.limit;
        id_list places = {0};
        tail_calls_between(&graph, CALL, ways.goal, &places);
        assert_int_equal(places.count, ways.count == 1 ? ways.length : 0);
        for (size_t i = 0; i < places.count; i++)
            assert_int_equal(places.items[i], ways.last_way[places.count - 1 - i]);
        long_ways += places.count > 3;
        vector_deinit(&places);
        tail_calls_deinit(&graph);
    }
    vector_deinit(&binary.functions.parts);
    assert_true(long_ways > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_a_way_just_if_it_is_the_only_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
