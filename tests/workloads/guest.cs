// A little of everything, in one process: start-up is slow under an emulator.
using System;
using System.Net;
using System.Net.Sockets;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

namespace Guest;

class OrderException : Exception { }

static class Program
{
    static readonly object gate = new();
    static volatile bool spinning;
    static object sink;

    static void Main()
    {
        Workload.On("collect", a => Repeat(a.Int(0, 1), () => GC.Collect(a.Int(1, 2))));
        Workload.On("throw", a => Repeat(a.Int(0), Reserve));
        Workload.On("allocate", a => Repeat(a.Int(0) * 1024, () => sink = new byte[1000]));
        Workload.On("leak", a => Leak(a.Int(0) << 20));
        Workload.On("contend", _ => Contend());
        Workload.On("ask-itself", a => AskItself(a.Int(0), a.Count > 1 ? a[1] : null));
        Workload.On("spin", _ => { spinning = true; Workload.Spawn("spinner", Rank); });
        Workload.On("rest", _ => { spinning = false; });
        Workload.Run();
    }

    static void Repeat(int count, Action action)
    {
        for (int i = 0; i < count; i++)
            action();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Reserve()
    {
        try { throw new OrderException(); }
        catch (OrderException) { }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static unsafe void Leak(int size) => new Span<byte>(NativeMemory.Alloc((nuint)size), size).Fill(1);

    // Over a Unix socket if it has a path.
    static void AskItself(int count, string path)
    {
        EndPoint address = path == null ? new IPEndPoint(IPAddress.Loopback, 0) : new UnixDomainSocketEndPoint(path);
        using var listener = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Unspecified);
        using var client = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Unspecified);
        listener.Bind(address);
        listener.Listen(1);
        client.Connect(listener.LocalEndPoint);
        using Socket server = listener.Accept();
        var bytes = new byte[100];
        Repeat(count, () =>
        {
            client.Send(Encoding.ASCII.GetBytes("GET /stock HTTP/1.1\r\n\r\n"));
            server.Receive(bytes);
            Thread.Sleep(20);
            server.Send(Encoding.ASCII.GetBytes("HTTP/1.1 503 Busy\r\n\r\n"));
            client.Receive(bytes);
        });
    }

    static void Contend()
    {
        long before = Monitor.LockContentionCount;
        var waiter = new Thread(() => { lock (gate) { } });
        lock (gate)
        {
            waiter.Start();
            while (Monitor.LockContentionCount == before)
                Thread.Sleep(10);
        }
        waiter.Join();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Rank()
    {
        while (spinning) { }
    }
}
