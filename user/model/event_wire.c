#include "user/model/event_wire.h"

void event_wire__write(FILE *out, const struct event *event)
{
	fputc(event->kind, out);
	schema_for_each(field, event__schema(event->kind)) {
		const char *text = field->type == FIELD_TEXT ? *field__text(field, event) : NULL;

		if (field__is_number(field))
			fwrite(field__number(field, event), sizeof(int64_t), 1, out);
		else
			fputc(text != NULL, out);
		if (text)
			fwrite(text, strlen(text) + 1, 1, out);
	}
}

bool event_wire__read(struct cursor *bytes, struct event *event)
{
	enum event_kind kind = cursor__u8(bytes);

	/* The fields of a process are not in the event. */
	if (bytes->failed || kind >= EVENT_KIND_COUNT || kind == EVENT_PROCESS)
		return false;
	*event = event__make(kind, 0, NULL);
	schema_for_each(field, event__schema(kind)) {
		if (field__is_number(field)) {
			int64_t number = (int64_t)cursor__u64(bytes);

			*field__number(field, event) = MAX(number, UNKNOWN);
		} else if (cursor__u8(bytes) && field->type == FIELD_TEXT) {
			*field__text(field, event) = cursor__string(bytes);
		}
	}
	return !bytes->failed;
}
