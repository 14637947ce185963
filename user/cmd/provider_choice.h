/* Providers in dotnet-trace's syntax: NAME[:KEYWORDS[:LEVEL[:KEY=VALUE;...]]], with commas. */
#pragma once

#include "base/vec.h"
#include "eventpipe/ipc.h"

typedef VEC(struct ipc_provider) provider_list;

/*
 * The runtime's own provider sets entries of @chosen, as in event_choice.h. Others are added to
 * @managed. Returns NULL, or what is wrong with @text, to be freed.
 */
char *provider_choice__parse(bool *chosen, provider_list *managed, const char *text);
/* Adds what brings the thread pool's events, if @chosen has the keyword for threading. */
void provider_choice__add_thread_pool(provider_list *managed, const bool *chosen);
bool provider_list__has(const provider_list *list, const char *name);
void provider_list__free(provider_list *list);
