// Says whether anything listens to a new EventSource. Nothing should.
using System.Diagnostics.Tracing;

Workload.On("listened", _ => new EventSource("Shop-Orders").IsEnabled());
Workload.On("collect", _ => System.GC.Collect());
Workload.Run();
