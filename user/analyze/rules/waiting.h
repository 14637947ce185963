/* What the rules about waits have in common. */
#pragma once

#include "user/analyze/rules/rule.h"

/* The whole second that is @back before the latest, or NULL. */
const struct interval *observation__recent(const struct observation *seen, size_t back);
/* Whether it is time for another look. They are close together only while @is_pressing. */
bool parked__is_due(const struct parked *parked, const struct observation *seen, bool is_pressing);
/* The calls that stuck_awaits would report, or NULL. */
const struct parked_place *stuck_awaits__place(const struct observation *seen,
					       const struct thresholds *limit);
/* Adds stuck_awaits to what @finding explains, if each of those calls holds a thread. */
void finding__explain_held_calls(struct finding *finding, const struct observation *seen,
				 const struct thresholds *limit);

/* False once it has had no socket and no traffic for as long as a stretch lasts. */
bool peer__is_current(const struct observed_peer *peer, const struct observation *seen);
/* The look that would show which code calls @peer, for as long as that is worth a try. */
struct interest peer__wants_caller(const struct observed_peer *peer,
				   const struct observation *seen);
/* The stack that waits for @peer, or NULL. */
const struct stack *peer__caller(const struct observed_peer *peer, const struct observation *seen);
/* Adds the peer, its @stretch and its caller. */
void finding__of_peer(struct finding *finding, const struct observation *seen,
		      const struct observed_peer *peer, const struct peer_stretch *stretch);
/* Blames the app's own innermost frame in @stack, and says "@lead METHOD". */
void finding__say_own(struct finding *finding, const char *lead, const struct stack *stack);

/* A thread that was last seen in @method, and not waiting for its lock. NULL if there is none. */
const struct observed_thread *threads__past_lock(const struct threads *threads,
						 const struct frame *method);
/* Adds the thread @tid as a lock's holder, and what @owner, which may be NULL, was seen doing. */
void finding__say_holder(struct finding *finding, int64_t tid, const struct observed_thread *owner);
