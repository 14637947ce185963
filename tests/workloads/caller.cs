// Plain sockets, step by step. A socket is known by its number, from 0.
//
//   connect HOST PORT | connect PATH   answers with its number, or -1 if it was refused; "@" is abstract
//   begin-connect HOST PORT            does not wait
//   call SOCKET COUNT                  sends a line and reads one, COUNT times; answers with the times
//   send SOCKET, read SOCKET           half of that each
//   close SOCKET, abort SOCKET
//   echo                               serves such calls on a thread of its own; answers with its port
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Net;
using System.Net.Sockets;
using System.Text;

namespace Caller;

static class Program
{
    static readonly List<Socket> sockets = new();
    static readonly byte[] line = Encoding.ASCII.GetBytes(new string('x', 63) + "\n");

    static void Main()
    {
        Workload.On("connect", a => Connect(Address(a)));
        Workload.On("begin-connect", a => { _ = Open(Address(a)).ConnectAsync(Address(a)); });
        Workload.On("call", a => Enumerable.Range(0, a.Int(1)).Select(_ => Call(sockets[a.Int(0)])).ToList());
        Workload.On("send", a => { sockets[a.Int(0)].Send(line); });
        Workload.On("read", a => ReadLine(sockets[a.Int(0)]));
        Workload.On("close", a => sockets[a.Int(0)].Close());
        Workload.On("abort", a => sockets[a.Int(0)].Close(0));
        Workload.On("echo", _ => Echo());
        Workload.Run();
    }

    static EndPoint Address(Arguments a) => a.Count > 1
        ? new IPEndPoint(IPAddress.Parse(a[0]), a.Int(1))
        : new UnixDomainSocketEndPoint(a[0].Replace('@', '\0'));

    // For IPv4 too it is an IPv6 socket, as HttpClient's are.
    static Socket Open(EndPoint address)
    {
        sockets.Add(address is IPEndPoint
            ? new Socket(SocketType.Stream, ProtocolType.Tcp) { NoDelay = true }
            : new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified));
        return sockets[^1];
    }

    static int Connect(EndPoint address)
    {
        try { Open(address).Connect(address); }
        catch (SocketException) { return -1; }
        return sockets.Count - 1;
    }

    static double Call(Socket socket)
    {
        long began = Stopwatch.GetTimestamp();
        socket.Send(line);
        ReadLine(socket);
        return (Stopwatch.GetTimestamp() - began) * 1000.0 / Stopwatch.Frequency;
    }

    static bool ReadLine(Socket socket)
    {
        Span<byte> bytes = stackalloc byte[256];
        int size;
        while ((size = socket.Receive(bytes)) > 0 && bytes[size - 1] != '\n') { }
        return size > 0;
    }

    static int Echo()
    {
        var listener = new TcpListener(IPAddress.Loopback, 0);
        listener.Start();
        Workload.Spawn("echo", () =>
        {
            Socket client = listener.AcceptSocket();
            while (ReadLine(client))
                client.Send(line);
        });
        return ((IPEndPoint)listener.LocalEndpoint).Port;
    }
}
