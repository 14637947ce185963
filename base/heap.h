#pragma once

/*
 * Tunes malloc for a short run that makes and frees millions of small things in no order. It is
 * only advice, and memory then grows 2 MB at a time, so it is not for a command that stays running.
 */
void heap__expect_churn(void);
