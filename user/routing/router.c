#include "user/routing/router.h"

#include <string.h>
#include <strings.h>
#include <uthash.h>

#include "base/text.h"
#include "user/routing/route_template.h"

struct route {
	char *method, *text;
	struct route_template template;
};

/* A tree of segments, so that a request is checked only against the routes that share its literals.
 */
struct node {
	const char *literal;
	struct node *literals, *parameter;
	VEC(const struct route *) routes; /* whose required segments end here */
	UT_hash_handle hh;
};

struct router {
	struct node root;
	VEC(struct route *) routes;
};

struct search {
	const char *method;
	struct route_path path;
	const struct route *best;
	enum route_fit fit;
	bool has_tie, has_rival;
};

struct router *router__new(void)
{
	return xcalloc(1, sizeof(struct router));
}

static void free_children(struct node *node)
{
	struct node *child = node->literals, *next;

	HASH_CLEAR(hh, node->literals);
	for (; child; child = next) {
		next = child->hh.next;
		free_children(child);
		free(child);
	}
	if (node->parameter)
		free_children(node->parameter);
	free(node->parameter);
	vec__free(&node->routes);
}

static void free_route(struct route *route)
{
	route_template__free(&route->template);
	free(route->method);
	free(route->text);
	free(route);
}

void router__free(struct router *router)
{
	if (!router)
		return;
	free_children(&router->root);
	vec_for_each(route, &router->routes)
		free_route(*route);
	vec__free(&router->routes);
	free(router);
}

static struct node *child_for(struct node *node, const struct route_segment *segment)
{
	const char *literal = segment->parts.count == 1 ? segment->parts.items->literal : NULL;
	struct node *child;

	if (!literal)
		return node->parameter = node->parameter ?: xcalloc(1, sizeof(*node));
	HASH_FIND_STR(node->literals, literal, child);
	if (!child) {
		child = xcalloc(1, sizeof(*child));
		child->literal = literal;
		HASH_ADD_KEYPTR(hh, node->literals, literal, strlen(literal), child);
	}
	return child;
}

bool router__add(struct router *router, const char *method, const char *text)
{
	struct route *route = xcalloc(1, sizeof(*route));
	struct node *node = &router->root;

	if (router->routes.count == ROUTER_LIMIT ||
	    !route_template__parse(&route->template, text)) {
		free_route(route);
		return false;
	}
	route->method = xstrdup(method);
	route->text = xstrdup(text);
	vec__push(&router->routes, route);
	vec_for_each(segment, &route->template.segments) {
		if (route_segment__is_optional(segment))
			break;
		node = child_for(node, segment);
	}
	vec_for_each(other, &node->routes)
		if (text__equal((*other)->text, text) && text__equal((*other)->method, method))
			return true;
	vec__push(&node->routes, route);
	return true;
}

/* Negative if @a wins. Of two that are alike, one that names its method does. */
static int compare(const struct route *a, const struct route *b)
{
	return strcmp(a->template.precedence, b->template.precedence) ?: !a->method - !b->method;
}

static void consider(struct search *search, const struct route *route)
{
	enum route_fit fit = !route->method || !strcasecmp(route->method, search->method)
				     ? route_template__fit(&route->template, &search->path)
				     : FITS_NOT;
	bool is_other = fit && search->best && !text__equal(search->best->text, route->text);
	int order = fit && search->best ? compare(route, search->best) : -1;

	search->has_rival |= is_other;
	if (!fit || order > 0)
		return;
	search->has_tie = !order && (search->has_tie || is_other);
	search->best = route;
	search->fit = fit;
}

static void visit(struct search *search, const struct node *node, size_t depth)
{
	const struct node *child;

	vec_for_each(route, &node->routes)
		consider(search, *route);
	if (depth == search->path.count)
		return;
	HASH_FIND_STR(node->literals, search->path.segments[depth], child);
	if (child)
		visit(search, child, depth + 1);
	if (node->parameter)
		visit(search, node->parameter, depth + 1);
}

struct route_match router__match(const struct router *router, const char *method, const char *path,
				 size_t size)
{
	struct search search = { method };

	if (route_path__parse(&search.path, path, size))
		visit(&search, &router->root, 0);
	if (!search.best || search.has_tie || (search.fit != FITS && search.has_rival))
		return (struct route_match){ 0 };
	return (struct route_match){ search.best->text, search.fit == FITS };
}
