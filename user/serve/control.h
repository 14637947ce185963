/*
 * The socket between `snapshot` and `serve`. To connect is to ask for a snapshot: serve reads
 * nothing from it, so the caller chooses neither a path nor anything else.
 */
#pragma once

#include "user/serve/saver.h"

#define CONTROL_NAME "serve.sock"

/* These return a descriptor or a negative errno. */
int control__listen(int folder_fd);
/* -EPERM if whoever listens there is neither root nor this user. */
int control__connect(int folder_fd);
/* The next caller that is root or this user, or -EAGAIN. Any other is turned away. */
int control__accept(int listener_fd);

void control__stop_listening(int *listener_fd, int folder_fd);

/* Closes @fd. */
void control__answer(int fd, const struct save_outcome *outcome);
/* Waits for the answer. False if serve hung up without one. */
bool control__receive(int fd, struct save_outcome *outcome);
