// A plug-in of a native program: tests/e2e/stand_in/host.py enters it, and Main never runs.
using System;
using System.Diagnostics.Tracing;

public static class Plugin
{
    public static int Enter(IntPtr arguments, int size)
    {
        Main();
        return 0;
    }

    static void Main()
    {
        Workload.On("collect", a => { for (int i = 0; i < a.Int(0); i++) GC.Collect(a.Int(1)); });
        Workload.On("listened", _ => new EventSource("Shop-Orders").IsEnabled());
        Workload.Run();
    }
}
