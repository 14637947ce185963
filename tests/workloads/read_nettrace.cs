// build: net8 Microsoft.Diagnostics.Tracing.TraceEvent=3.2.8
// What TraceEvent, the library under PerfView, finds in a nettrace file.
using System.Collections.Generic;
using System.Linq;
using Microsoft.Diagnostics.Tracing.Analysis;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.EventPipe;
using TraceLog = Microsoft.Diagnostics.Tracing.Etlx.TraceLog;

Workload.On("read", _ =>
{
    using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(args[0]));
    using var source = log.Events.GetSource();
    List<string[]> samples = new();
    List<object> exceptions = new();
    source.NeedLoadedDotNetRuntimes();
    new SampleProfilerTraceEventParser(source).ThreadSample += e =>
    {
        if (e.Type == ClrThreadSampleType.Managed)
            samples.Add(Frames(e.CallStack()).ToArray());
    };
    source.Clr.ExceptionStart += e => exceptions.Add(
        new { type = e.ExceptionType, message = e.ExceptionMessage, stack = Frames(e.CallStack()).ToArray() });
    source.Process();

    var runtime = source.Processes().Select(p => p.LoadedDotNetRuntime()).Single(r => r != null);
    var gcs = runtime.GC.GCs.Select(gc => new
    {
        index = gc.Number, generation = gc.Generation, type = gc.Type.ToString(), reason = gc.Reason.ToString(),
        pause_ms = gc.PauseDurationMSec, heap_after_bytes = gc.HeapStats.TotalHeapSize,
    });
    var methods = runtime.JIT.Methods.Where(m => m.NativeSize > 0 && m.ILSize > 0)
        .Select(m => new { method = m.MethodName, native_bytes = m.NativeSize, ms = m.CompileCpuTimeMSec });
    return new { gcs, pause_ms = runtime.GC.Stats().TotalPauseTimeMSec, methods, samples, exceptions, lost = log.EventsLost };
});
Workload.On("sources", _ =>
{
    using var source = new Microsoft.Diagnostics.Tracing.EventPipeEventSource(args[0]);
    List<object> events = new();
    source.Dynamic.All += e => events.Add(new
    {
        provider = e.ProviderName, name = e.EventName, tid = e.ThreadID,
        fields = e.PayloadNames.ToDictionary(name => name, name => e.PayloadByName(name) is System.Guid id ? $"{id}" : e.PayloadByName(name)),
    });
    source.Process();
    return events;
});
Workload.Run();

static IEnumerable<string> Frames(TraceCallStack stack)
{
    for (; stack != null; stack = stack.Caller)
        yield return stack.CodeAddress.FullMethodName;
}
