/* ECMA-335 metadata, and the signatures in it. */
#include "clr/metadata/signature.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/fake_runtime.h"

static uint8_t bytes[FAKE_SIZE];

void fuzz__seeds(void)
{
	fake_runtime__build(bytes, 9, false);
	fuzz__add_seed(bytes + FAKE_METADATA, FAKE_IMAGE_CODE - FAKE_METADATA);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct fake_memory memory =
		fake_memory__over(bytes, FAKE_IMAGE + MIN(size, FAKE_SIZE - FAKE_IMAGE));
	struct metadata *metadata;
	struct method_text method;
	char name[METHOD_NAME_SIZE];

	memcpy(bytes + FAKE_IMAGE, data, memory.size - FAKE_IMAGE);
	metadata = metadata__read(&memory.memory, FAKE_IMAGE);
	for (uint32_t row = 0; row < 8; row++) {
		if (signature__describe_method(metadata,
					       row & 1 ? TABLE_METHOD_DEF : TABLE_MEMBER_REF,
					       row / 2, &method))
			fuzz__check(*method_name__spell(method.type, method.name, method.signature,
							name, sizeof(name)));
	}
	metadata__unref(metadata);
	return 0;
}
