/* What is typed after --until and --threshold. */
#include "tests/fuzz/fuzz.h"
#include "user/analyze/thresholds.h"
#include "user/analyze/trigger.h"

void fuzz__seeds(void)
{
	fuzz__add_text_seed("pause>200ms|crash|oom|finding:stalled|exception:*Timeout*");
	fuzz__add_text_seed("exceptions>=100/s, heap>1.5GB");
	fuzz__add_text_seed("pause=50ms,paused=2.5%,growth=1MB/s,loh_gcs=9");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct thresholds thresholds = thresholds_default;
	struct event event = event__make(EVENT_THROWS, 0, NULL);
	struct trigger trigger = { 0 };
	char *text = fuzz__string(data, size);

	fuzz__check(trigger__add(&trigger, text) || trigger.conditions.count);
	event.throws.type = "System.TimeoutException";
	trigger__match_event(&trigger, &event);
	thresholds__set(&thresholds, text);
	fuzz__check(thresholds.pause_share >= 0 && thresholds.pause_ns >= 0);
	trigger__free(&trigger);
	free(text);
	return 0;
}
