#include "user/capture/call_plan.h"

#include <stdlib.h>

struct method_body *call_plan__body(struct call_plan *plan, uint64_t start)
{
	for (size_t i = 0; i < plan->body_count; i++) {
		if (plan->bodies[i].start == start)
			return &plan->bodies[i];
	}
	return NULL;
}

/* The likeliest to be called next comes first. Within a code heap, later code lies higher. */
static int compare_bodies(const void *left, const void *right)
{
	const struct method_body *a = left, *b = right;

	if (a->is_superseded != b->is_superseded)
		return a->is_superseded - b->is_superseded;
	if (a->loaded_ns != b->loaded_ns)
		return a->loaded_ns < b->loaded_ns ? 1 : -1;
	if (a->was_called != b->was_called)
		return b->was_called - a->was_called;
	if (!a->method_id != !b->method_id)
		return a->method_id ? -1 : 1;
	return (a->start < b->start) - (a->start > b->start);
}

static void sort_bodies(struct call_plan *plan)
{
	qsort(plan->bodies, plan->body_count, sizeof(*plan->bodies), compare_bodies);
}

bool call_plan__add(struct call_plan *plan, const struct method_body *body)
{
	if (plan->body_count == BODY_LIMIT && plan->bodies[BODY_LIMIT - 1].is_superseded)
		plan->body_count--;
	if (plan->body_count == BODY_LIMIT)
		return false;
	plan->bodies[plan->body_count++] = *body;
	sort_bodies(plan);
	return true;
}

void call_plan__remove(struct call_plan *plan, struct method_body *body)
{
	*body = plan->bodies[--plan->body_count];
	sort_bodies(plan);
}

/* The instances of a generic method share a name, and precompiled ones cannot be told apart. */
static bool is_one_method(const struct call_plan *plan, const struct method_body *called)
{
	size_t precompiled = 0;

	for (size_t i = 0; i < plan->body_count; i++) {
		const struct method_body *body = &plan->bodies[i];

		if (body->is_state_machine != called->is_state_machine)
			continue;
		precompiled += !body->method_id;
		if (body->method_id && body->method_id != called->method_id)
			return false;
	}
	return precompiled <= 1;
}

/* The runtime sends all calls to one body at a time, and never goes back to an earlier one. */
static void supersede_others(struct call_plan *plan, const struct method_body *called)
{
	bool is_alone = is_one_method(plan, called);

	for (size_t i = 0; called->method_id && i < plan->body_count; i++) {
		struct method_body *body = &plan->bodies[i];

		if (body != called && body->is_state_machine == called->is_state_machine &&
		    body->loaded_ns <= called->loaded_ns &&
		    (body->method_id == called->method_id || is_alone) && !body->is_osr)
			body->is_superseded = true;
	}
}

static bool count_site(struct call_plan *plan, uint64_t return_address)
{
	struct call_site *rarest = plan->sites;

	for (struct call_site *site = plan->sites; site < plan->sites + CALL_SITE_LIMIT; site++) {
		if (site->return_address == return_address)
			return !site->count++;
		if (site->count < rarest->count)
			rarest = site;
	}
	if (rarest->count)
		return false;
	*rarest = (struct call_site){ return_address, 1 };
	return true;
}

bool call_plan__called(struct call_plan *plan, struct method_body *body, uint64_t return_address)
{
	bool needs_site = return_address && body->is_state_machine == plan->is_async;
	bool is_new_site = needs_site && count_site(plan, return_address);

	if (body->was_called)
		return is_new_site;
	body->was_called = true;
	body->is_superseded = false;
	supersede_others(plan, body);
	sort_bodies(plan);
	return true;
}

void call_plan__age(struct call_plan *plan)
{
	/* The last one stays, so that a rare call is still timed. */
	for (size_t i = 0; i < CALL_SITE_LIMIT; i++)
		plan->sites[i].count -= plan->sites[i].count / 2;
}

uint32_t breakpoint_choice__roles(const struct breakpoint_choice *choice, uint64_t address)
{
	for (size_t i = 0; i < choice->count; i++) {
		if (choice->points[i].address == address)
			return choice->points[i].roles;
	}
	return 0;
}

static bool has_exits(const struct breakpoint_choice *choice, const struct method_exits *exits)
{
	for (size_t i = 0; i < exits->count; i++) {
		if (!(breakpoint_choice__roles(choice, exits->addresses[i]) & ROLE_EXIT))
			return false;
	}
	return exits->are_all;
}

bool breakpoint_choice__times(const struct breakpoint_choice *choice,
			      const struct method_body *body, uint64_t return_address)
{
	return has_exits(choice, &body->exits) ||
	       breakpoint_choice__roles(choice, return_address) & ROLE_RETURNED;
}

static bool choose_point(struct breakpoint_choice *choice, uint64_t address, uint32_t role)
{
	size_t at = 0;

	while (at < choice->count && choice->points[at].address != address)
		at++;
	if (at == BREAKPOINT_LIMIT)
		return false;
	choice->count = MAX(choice->count, at + 1);
	choice->points[at].address = address;
	choice->points[at].roles |= role;
	return true;
}

static uint32_t machine_role(bool is_state_machine)
{
	return is_state_machine ? ROLE_MACHINE : 0;
}

/* All returns or none, since timing only some would skew the result. */
static bool choose_exits(struct breakpoint_choice *choice, const struct method_body *body)
{
	const struct method_exits *exits = &body->exits;
	struct breakpoint_choice wider = *choice;

	for (size_t i = 0; i < exits->count; i++) {
		if (!choose_point(&wider, exits->addresses[i],
				  ROLE_EXIT | machine_role(body->is_state_machine)))
			return false;
	}
	if (exits->are_all)
		*choice = wider;
	return exits->are_all;
}

static void choose_sites(struct breakpoint_choice *choice, const struct call_plan *plan)
{
	while (choice->count < BREAKPOINT_LIMIT) {
		const struct call_site *best = NULL;

		for (size_t i = 0; i < CALL_SITE_LIMIT; i++) {
			const struct call_site *site = &plan->sites[i];

			if (site->count > (best ? best->count : 0) && site->return_address &&
			    !breakpoint_choice__roles(choice, site->return_address))
				best = site;
		}
		if (!best)
			return;
		choose_point(choice, best->return_address,
			     ROLE_RETURNED | machine_role(plan->is_async));
	}
}

static void choose_timing(struct breakpoint_choice *choice, const struct call_plan *plan)
{
	bool needs_sites = false;

	for (size_t i = 0; i < plan->body_count; i++) {
		const struct method_body *body = &plan->bodies[i];

		if (!body->is_superseded && !body->is_osr && !choose_exits(choice, body))
			needs_sites |= body->was_called;
	}
	for (size_t i = 0; i < plan->body_count; i++) {
		if (plan->bodies[i].is_osr && !choose_exits(choice, &plan->bodies[i]))
			needs_sites = true;
	}
	if (needs_sites)
		choose_sites(choice, plan);
}

static bool may_be_running(const struct call_plan *plan, const struct method_body *body)
{
	if (!body->is_osr)
		return !body->is_superseded;
	/* Tier 1 puts an end to on-stack replacement. */
	for (size_t i = 0; i < plan->body_count; i++) {
		const struct method_body *other = &plan->bodies[i];

		if (other->method_id == body->method_id && !other->is_osr && other->was_called &&
		    other->start > body->start)
			return false;
	}
	return true;
}

static void choose_store(struct breakpoint_choice *choice, struct state_store store, uint32_t role)
{
	choose_point(choice, store.address,
		     ROLE_MACHINE | role | store.base_register << ROLE_REGISTER_SHIFT);
}

static void choose_task_timing(struct breakpoint_choice *choice, const struct call_plan *plan)
{
	const struct method_body *bodies[BODY_LIMIT];
	bool needs_sites = false;
	size_t count = 0;

	for (size_t i = 0; i < plan->body_count; i++)
		if (plan->bodies[i].completion.address && may_be_running(plan, &plan->bodies[i]))
			bodies[count++] = &plan->bodies[i];
	for (size_t i = 0; i < count; i++)
		choose_store(choice, bodies[i]->completion, ROLE_COMPLETES);
	for (size_t i = 0; i < count; i++)
		choose_store(choice, bodies[i]->failure, ROLE_FAILS);
	/* Only a struct moves at its first return. */
	for (size_t i = 0; i < count && plan->machine_counts; i++)
		needs_sites |= !choose_exits(choice, bodies[i]);
	if (needs_sites)
		choose_sites(choice, plan);
}

static bool is_counted(const struct call_plan *plan, const struct method_body *body)
{
	return !body->is_osr && (body->is_state_machine || !plan->machine_counts);
}

static bool choose_entry(struct breakpoint_choice *choice, const struct method_body *body)
{
	return choose_point(choice, body->start, ROLE_ENTRY | machine_role(body->is_state_machine));
}

struct breakpoint_choice call_plan__choose(const struct call_plan *plan, bool timing)
{
	struct breakpoint_choice choice = { 0 };

	for (size_t i = 0; i < plan->body_count; i++) {
		const struct method_body *body = &plan->bodies[i];

		if (!body->is_superseded && is_counted(plan, body))
			choice.uncounted += !choose_entry(&choice, body);
	}
	if (timing && plan->is_async)
		choose_task_timing(&choice, plan);
	else if (timing)
		choose_timing(&choice, plan);
	/* A thread can still enter a method's earlier code just after it was replaced. */
	for (size_t i = 0; i < plan->body_count; i++) {
		const struct method_body *body = &plan->bodies[i];

		if (body->is_superseded && body->was_called && is_counted(plan, body))
			choose_entry(&choice, body);
	}
	return choice;
}
