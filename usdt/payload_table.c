/*
 * Names, keywords and levels are those of ClrEtwAll.man in dotnet/runtime. An array at the end of
 * a payload is left out. The gates were measured: tests/e2e/test_events.py raises each event.
 */
#include "usdt/payloads.h"

/* clang-format off */
#define CLR "u16 ClrInstanceID"
#define METHOD "u64 MethodID, u64 ModuleID, u64 MethodStartAddress, u32 MethodSize, u32 MethodToken, u32 MethodFlags"
#define NAMES "str MethodNamespace, str MethodName, str MethodSignature"
#define HANDLER "u64 EntryEIP, u64 MethodID, str MethodName, " CLR
#define DOMAIN "u64 AppDomainID, u32 AppDomainFlags, str AppDomainName, u32 AppDomainIndex, " CLR
#define ASSEMBLY "u64 AssemblyID, u64 AppDomainID, u64 BindingID, u32 AssemblyFlags, str FullyQualifiedAssemblyName, " CLR
#define MODULE "u64 ModuleID, u64 AssemblyID, u32 ModuleFlags, u32 Reserved1, str ModuleILPath, str ModuleNativePath, " CLR \
	", guid ManagedPdbSignature, u32 ManagedPdbAge, str ManagedPdbBuildPath, guid NativePdbSignature, u32 NativePdbAge, str NativePdbBuildPath"
#define GENERATION(n) "u64 GenerationSize" #n ", u64 TotalPromotedSize" #n

#define INFO LEVEL_INFORMATION
#define VERBOSE LEVEL_VERBOSE
#define WAITS (GATE_KEYWORD | GATE_NATIVE_WAITS)
#define THREADS (KEYWORD_THREADING | KEYWORD_APP_DOMAIN_RESOURCES)

const struct payload payloads[] = {
	{ "RuntimeInformationStart", 0, INFO, GATE_KEYWORD,
	  CLR ", u16 Sku, u16 BclMajorVersion, u16 BclMinorVersion, u16 BclBuildNumber, u16 BclQfeNumber, "
	  "u16 VMMajorVersion, u16 VMMinorVersion, u16 VMBuildNumber, u16 VMQfeNumber, u32 StartupFlags, "
	  "u8 StartupMode, str CommandLine, guid ComObjectGuid, str RuntimeDllPath" },

	{ "GCTriggered", KEYWORD_GC, INFO, GATE_GC | GATE_EARLIER_GC, "u32 Reason, " CLR },
	{ "GCStart_V2", KEYWORD_GC, INFO, GATE_GC | GATE_EARLIER_GC | GATE_KEYWORD,
	  "u32 Count, u32 Depth, u32 Reason, u32 Type, " CLR ", u64 ClientSequenceNumber" },
	{ "GCEnd_V1", KEYWORD_GC, INFO, GATE_GC, "u32 Count, u32 Depth, " CLR },
	{ "GCHeapStats_V2", KEYWORD_GC, INFO, GATE_GC,
	  GENERATION(0) ", " GENERATION(1) ", " GENERATION(2) ", " GENERATION(3) ", u64 FinalizationPromotedSize, "
	  "u64 FinalizationPromotedCount, u32 PinnedObjectCount, u32 SinkBlockCount, u32 GCHandleCount, " CLR ", " GENERATION(4) },
	{ "GCGlobalHeapHistory_V4", KEYWORD_GC, INFO, GATE_GC,
	  "u64 FinalYoungestDesired, i32 NumHeaps, u32 CondemnedGeneration, u32 Gen0ReductionCount, u32 Reason, "
	  "u32 GlobalMechanisms, " CLR ", u32 PauseMode, u32 MemoryPressure, u32 CondemnReasons0, u32 CondemnReasons1" },
	{ "GCPerHeapHistory_V3", KEYWORD_GC, INFO, GATE_GC,
	  CLR ", u64 FreeListAllocated, u64 FreeListRejected, u64 EndOfSegAllocated, u64 CondemnedAllocated, "
	  "u64 PinnedAllocated, u64 PinnedAllocatedAdvance, u32 RunningFreeListEfficiency, u32 CondemnReasons0, "
	  "u32 CondemnReasons1, u32 CompactMechanisms, u32 ExpandMechanisms, u32 HeapIndex, u64 ExtraGen0Commit" },
	{ "GCMarkWithType", KEYWORD_GC, INFO, GATE_GC, "u32 HeapNum, " CLR ", u32 Type, u64 Bytes" },
	{ "GCAllocationTick_V4", KEYWORD_GC, VERBOSE, GATE_GC_VERBOSE | GATE_EARLIER_GC,
	  "u32 AllocationAmount, u32 AllocationKind, " CLR ", u64 AllocationAmount64, u64 TypeID, str TypeName, "
	  "u32 HeapIndex, u64 Address, u64 ObjectSize" },
	{ "GCSuspendEEBegin_V1", KEYWORD_GC, INFO, GATE_ALWAYS, "u32 Reason, u32 Count, " CLR },
	{ "GCSuspendEEEnd_V1", KEYWORD_GC, INFO, GATE_ALWAYS, CLR },
	{ "GCRestartEEBegin_V1", KEYWORD_GC, INFO, GATE_ALWAYS, CLR },
	{ "GCRestartEEEnd_V1", KEYWORD_GC, INFO, GATE_ALWAYS, CLR },
	{ "GCFinalizersBegin_V1", KEYWORD_GC, INFO, GATE_ALWAYS, CLR },
	{ "GCFinalizersEnd_V1", KEYWORD_GC, INFO, GATE_ALWAYS, "u32 Count, " CLR },
	{ "FinalizeObject", KEYWORD_GC, VERBOSE, GATE_KEYWORD, "u64 TypeID, u64 ObjectID, " CLR },
	{ "IncreaseMemoryPressure", KEYWORD_GC, VERBOSE, GATE_ALWAYS, "u64 BytesAllocated, " CLR },
	{ "DecreaseMemoryPressure", KEYWORD_GC, VERBOSE, GATE_ALWAYS, "u64 BytesFreed, " CLR },

	{ "SetGCHandle", KEYWORD_GC_HANDLE, INFO, GATE_GC | GATE_EARLIER_GC | GATE_STATE,
	  "u64 HandleID, u64 ObjectID, u32 Kind, u32 Generation, u64 AppDomainID, " CLR },
	{ "DestroyGCHandle", KEYWORD_GC_HANDLE, INFO, GATE_GC | GATE_EARLIER_GC | GATE_STATE, "u64 HandleID, " CLR },

	{ "AppDomainLoad_V1", KEYWORD_LOADER, INFO, GATE_KEYWORD, DOMAIN },
	{ "AppDomainUnload_V1", KEYWORD_LOADER, INFO, GATE_KEYWORD, DOMAIN },
	{ "AssemblyLoad_V1", KEYWORD_LOADER, INFO, GATE_KEYWORD, ASSEMBLY },
	{ "AssemblyUnload_V1", KEYWORD_LOADER, INFO, GATE_KEYWORD, ASSEMBLY },
	{ "ModuleLoad_V2", KEYWORD_LOADER, INFO, GATE_KEYWORD, MODULE },
	{ "ModuleLoad_V3", KEYWORD_LOADER, INFO, GATE_KEYWORD, MODULE ", str NativeBuildID" },
	{ "ModuleUnload_V2", KEYWORD_LOADER, INFO, GATE_KEYWORD, MODULE },
	{ "DomainModuleLoad_V1", KEYWORD_LOADER, INFO, GATE_KEYWORD,
	  "u64 ModuleID, u64 AssemblyID, u64 AppDomainID, u32 ModuleFlags, u32 Reserved1, str ModuleILPath, str ModuleNativePath, " CLR },

	{ "MethodJittingStarted_V1", KEYWORD_JIT, VERBOSE, GATE_KEYWORD,
	  "u64 MethodID, u64 ModuleID, u32 MethodToken, u32 MethodILSize, " NAMES ", " CLR },
	{ "MethodLoadVerbose_V1", KEYWORD_JIT, INFO, GATE_KEYWORD | GATE_NAMES, METHOD ", " NAMES ", " CLR },
	{ "MethodLoadVerbose_V2", KEYWORD_JIT, INFO, GATE_KEYWORD | GATE_NAMES, METHOD ", " NAMES ", " CLR ", u64 ReJITID" },
	{ "MethodUnloadVerbose_V1", KEYWORD_JIT, INFO, GATE_KEYWORD | GATE_NAMES, METHOD ", " NAMES ", " CLR },
	{ "MethodUnloadVerbose_V2", KEYWORD_JIT, INFO, GATE_KEYWORD | GATE_NAMES, METHOD ", " NAMES ", " CLR ", u64 ReJITID" },

	{ "TieredCompilationSettings", KEYWORD_COMPILATION, INFO, GATE_KEYWORD, CLR ", u32 Flags" },
	{ "TieredCompilationPause", KEYWORD_COMPILATION, INFO, GATE_KEYWORD, CLR },
	{ "TieredCompilationResume", KEYWORD_COMPILATION, INFO, GATE_KEYWORD, CLR ", u32 NewMethodCount" },
	{ "TieredCompilationBackgroundJitStart", KEYWORD_COMPILATION, INFO, GATE_KEYWORD, CLR ", u32 PendingMethodCount" },
	{ "TieredCompilationBackgroundJitStop", KEYWORD_COMPILATION, INFO, GATE_KEYWORD,
	  CLR ", u32 PendingMethodCount, u32 JittedMethodCount" },

	{ "TypeLoadStart", KEYWORD_TYPE_DIAGNOSTIC, INFO, GATE_KEYWORD, "u32 TypeLoadStartID, " CLR },
	{ "TypeLoadStop", KEYWORD_TYPE_DIAGNOSTIC, INFO, GATE_KEYWORD,
	  "u32 TypeLoadStartID, " CLR ", u16 LoadLevel, u64 TypeID, str TypeName" },

	{ "ThreadCreated", THREADS, INFO, GATE_KEYWORD,
	  "u64 ManagedThreadID, u64 AppDomainID, u32 Flags, u32 ManagedThreadIndex, u32 OSThreadID, " CLR },
	{ "ThreadExited", THREADS, INFO, GATE_KERNEL, "u32 OSThreadID" },
	{ "ThreadCreating", KEYWORD_THREADING, INFO, GATE_KEYWORD, "u64 ID, " CLR },
	{ "ThreadRunning", KEYWORD_THREADING, INFO, GATE_KEYWORD, "u64 ID, " CLR },

	{ "ExceptionThrown_V1", KEYWORD_EXCEPTION, LEVEL_ERROR, GATE_KEYWORD,
	  "str ExceptionType, msg ExceptionMessage, u64 ExceptionEIP, u32 ExceptionHRESULT, u16 ExceptionFlags, " CLR },
	{ "ExceptionThrownStop", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, "" },
	{ "ExceptionCatchStart", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, HANDLER },
	{ "ExceptionCatchStop", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, "" },
	{ "ExceptionFinallyStart", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, HANDLER },
	{ "ExceptionFinallyStop", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, "" },
	{ "ExceptionFilterStart", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, HANDLER },
	{ "ExceptionFilterStop", KEYWORD_EXCEPTION, INFO, GATE_KEYWORD, "" },

	{ "ContentionStart_V1", KEYWORD_CONTENTION, INFO, WAITS, "u8 ContentionFlags, " CLR },
	{ "ContentionStart_V2", KEYWORD_CONTENTION, INFO, WAITS,
	  "u8 ContentionFlags, " CLR ", u64 LockID, u64 AssociatedObjectID, u64 LockOwnerThreadID" },
	{ "ContentionStop_V1", KEYWORD_CONTENTION, INFO, WAITS, "u8 ContentionFlags, " CLR ", f64 DurationNs" },
	{ "ContentionLockCreated", KEYWORD_CONTENTION, INFO, WAITS, "u64 LockID, u64 AssociatedObjectID, " CLR },

	{ "WaitHandleWaitStart", KEYWORD_WAIT_HANDLE, VERBOSE, WAITS, "u8 WaitSource, u64 AssociatedObjectID, " CLR },
	{ "WaitHandleWaitStop", KEYWORD_WAIT_HANDLE, VERBOSE, WAITS, CLR },
};

const size_t payload_count = ARRAY_SIZE(payloads);

#define UNCHECKED "its side effects on the process have not been checked"
#define WALKS_HEAP "it makes the runtime walk the whole heap during a GC"
#define MANAGED "its events are raised from managed code, which only an EventPipe session turns on"

const struct keyword keywords[] = {
	{ "gc", KEYWORD_GC },
	{ "gchandle", KEYWORD_GC_HANDLE },
	{ "assemblyloader", 0x4, "it starts activity tracking in managed code, which cannot be undone" },
	{ "fusion", 0x4, "it starts activity tracking in managed code, which cannot be undone" },
	{ "loader", KEYWORD_LOADER },
	{ "jit", KEYWORD_JIT },
	{ "ngen", 0x20, UNCHECKED },
	{ "startenumeration", 0x40, UNCHECKED },
	{ "endenumeration", 0x80, UNCHECKED },
	{ "security", 0x400, UNCHECKED },
	{ "appdomainresourcemanagement", KEYWORD_APP_DOMAIN_RESOURCES },
	{ "jittracing", 0x1000, UNCHECKED },
	{ "interop", 0x2000, UNCHECKED },
	{ "contention", KEYWORD_CONTENTION },
	{ "exception", KEYWORD_EXCEPTION },
	{ "threading", KEYWORD_THREADING },
	{ "jittedmethodiltonativemap", 0x20000, UNCHECKED },
	{ "overrideandsuppressngenevents", 0x40000, UNCHECKED },
	{ "type", 0x80000, UNCHECKED },
	{ "gcheapdump", 0x100000, WALKS_HEAP },
	{ "gcsampledobjectallocationhigh", 0x200000, "it changes how the runtime allocates" },
	{ "gcheapsurvivalandmovement", 0x400000, WALKS_HEAP },
	{ "gcheapcollect", 0x800000, "it forces a collection" },
	{ "gcheapandtypenames", 0x1000000, WALKS_HEAP },
	{ "gcsampledobjectallocationlow", 0x2000000, "it changes how the runtime allocates" },
	{ "perftrack", 0x20000000, UNCHECKED },
	{ "stack", 0x40000000, "the runtime's own stack walks are not needed: use --stacks" },
	{ "threadtransfer", 0x80000000, MANAGED },
	{ "debugger", 0x100000000, UNCHECKED },
	{ "monitoring", 0x200000000, UNCHECKED },
	{ "codesymbols", 0x400000000, UNCHECKED },
	{ "eventsource", 0x800000000, MANAGED },
	{ "compilation", KEYWORD_COMPILATION },
	{ "compilationdiagnostic", 0x2000000000, UNCHECKED },
	{ "methoddiagnostic", 0x4000000000, UNCHECKED },
	{ "typediagnostic", KEYWORD_TYPE_DIAGNOSTIC },
	{ "jitinstrumentationdata", 0x10000000000, UNCHECKED },
	{ "profiler", 0x20000000000, UNCHECKED },
	{ "waithandle", KEYWORD_WAIT_HANDLE },
	{ "allocationsampling", 0x80000000000, "it changes how the runtime allocates" },
	{ NULL },
};
/* clang-format on */
