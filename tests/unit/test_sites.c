#include "tests/unit/fake_binary.h"
#include "tests/unit/unit.h"
#include "usdt/payloads.h"

static uint8_t bytes[FAKE_BINARY_SIZE];

static struct runtime_image read_image(void)
{
	struct runtime_image image;

	assert_true(fake_binary__read(bytes, sizeof(bytes), &image));
	return image;
}

static void every_layout_gives_the_same_probes(void **state UNUSED)
{
	static const uint64_t states[] = { FAKE_TRACEPOINTS + 8, FAKE_TRACEPOINTS + 24, 0 };

	for (enum fake_layout layout = FAKE_LTTNG_2_12; layout <= FAKE_NOTES_ONLY; layout++) {
		const struct usdt_site *start, *end;
		struct runtime_image image;

		fake_binary__build(bytes, layout, false);
		image = read_image();
		assert_null(image.problem);
		start = usdt_sites__find(&image.sites, "GCStart");
		end = usdt_sites__find(&image.sites, "GCEnd_V1");

		/* On the je, which is emulated, and not in the larger function that tests both. */
		assert_int_equal(start->probe_offset, FAKE_GC_START + 7);
		assert_int_equal(start->stack_used, 0);
		assert_int_equal(start->state_offset, states[layout]);
		assert_int_equal(end->probe_offset, FAKE_GC_END + 11);
		assert_int_equal(end->stack_used, 0x28);
		assert_int_equal(image.sites.event_log, 0);
		runtime_image__free(&image);
	}
}

static void the_event_log_is_known_by_the_shape_of_the_code(void **state UNUSED)
{
	struct runtime_image image;

	fake_binary__build(bytes, FAKE_LTTNG_2_12, true);
	image = read_image();
	assert_int_equal(image.sites.event_log, FAKE_EVENT_LOG);
	assert_int_equal(usdt_sites__find(&image.sites, "GCStart")->probe, FAKE_GC_START);
	assert_true(runtime_image__is_writable(&image, FAKE_EVENT_LOG, 5));
	assert_false(runtime_image__is_writable(&image, FAKE_GC_START, 1));
	assert_false(runtime_image__is_writable(&image, FAKE_DATA + 0x3ff, 2));
	runtime_image__free(&image);
}

static void no_probe_goes_after_an_argument_is_overwritten(void **state UNUSED)
{
	static const uint8_t clear_rdi[] = { 0x48, 0x83, 0xe7, 0x00 };
	struct runtime_image image;

	fake_binary__build(bytes, FAKE_LTTNG_2_12, false);
	memcpy(bytes + FAKE_GC_END, clear_rdi, sizeof(clear_rdi));
	image = read_image();
	assert_null(usdt_sites__find(&image.sites, "GCEnd_V1"));
	runtime_image__free(&image);
}

static void another_architecture_is_a_reason(void **state UNUSED)
{
	struct runtime_image image;

	fake_binary__build(bytes, FAKE_LTTNG_2_12, false);
	bytes[offsetof(Elf64_Ehdr, e_machine)] = EM_AARCH64;
	image = read_image();
	assert_non_null(strstr(image.problem, "architecture"));
	runtime_image__free(&image);
}

static void a_truncated_binary_is_never_traceable(void **state UNUSED)
{
	struct runtime_image image;

	fake_binary__build(bytes, FAKE_LTTNG_2_12, false);
	for (size_t size = 0; size < 0x1700; size += 37) {
		if (!fake_binary__read(bytes, size, &image))
			continue;
		assert_non_null(image.problem);
		runtime_image__free(&image);
	}
}

static void every_payload_parses_whole(void **state UNUSED)
{
	for (const struct payload *payload = payloads; payload < payloads + payload_count;
	     payload++) {
		struct payload_field fields[PAYLOAD_FIELD_LIMIT];
		size_t expected = payload->fields[0] != '\0', count;

		for (const char *at = payload->fields; *at; at++)
			expected += *at == ',';
		memset(fields, 0xff, sizeof(fields));
		count = payload__fields(payload, fields);
		assert_int_equal(count, expected);
		for (size_t i = 0; i < count; i++)
			assert_in_range(fields[i].type, PAYLOAD_U8, PAYLOAD_GUID);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_layout_gives_the_same_probes),
		cmocka_unit_test(the_event_log_is_known_by_the_shape_of_the_code),
		cmocka_unit_test(no_probe_goes_after_an_argument_is_overwritten),
		cmocka_unit_test(another_architecture_is_a_reason),
		cmocka_unit_test(a_truncated_binary_is_never_traceable),
		cmocka_unit_test(every_payload_parses_whole),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
