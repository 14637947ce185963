// build: net9
// Waits for a System.Threading.Lock, whose contention the runtime raises from managed code.
using System.Runtime.CompilerServices;
using System.Threading;

namespace LockType;

public static class Program
{
    static readonly Lock gate = new Lock();

    static void Main()
    {
        var held = new ManualResetEvent(false);
        Workload.Spawn("holder", () => { gate.Enter(); held.Set(); Thread.Sleep(Timeout.Infinite); });
        held.WaitOne();
        Workload.On("wait", a => WaitForGate(a.Int(0)));
        Workload.Run();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void WaitForGate(int milliseconds) => gate.TryEnter(milliseconds);
}
