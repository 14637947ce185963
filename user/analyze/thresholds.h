/* Every number that decides whether something is a finding. */
#pragma once

#include "base/clock.h"
#include "user/analyze/finding.h"

/* Shares are in thousandths: 1000 is all of the time, or one core. */
struct thresholds {
	uint32_t ignored; /* a mask of the kinds that are not looked for */
	int64_t pause_share, pause_ns, suspend_ns;
	int64_t induced_gcs, loh_gcs;
	int64_t throttled_share, starved_share, hotspot_share;
	int64_t memory_share, growth_rate;
	int64_t exception_rate, dynamic_method_rate;
	int64_t lock_share, stall_ns;
	int64_t pool_growth;
	int64_t startup_ns;
	int64_t peer_ns, connect_rate, spin_share;
};

extern const struct thresholds thresholds_default;

/* Applies "NAME=VALUE", or several joined by commas. Returns NULL, or what is wrong. */
const char *thresholds__set(struct thresholds *thresholds, const char *text);
/* A table of names, values, meanings and sources. */
void thresholds__print(const struct thresholds *thresholds, FILE *out);
