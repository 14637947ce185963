// Opens listening sockets on request, and answers with their ports.
using System.Collections.Generic;
using System.Net;
using System.Net.Sockets;

var open = new List<Socket>();

int Listen(IPAddress address)
{
    var socket = new Socket(address.AddressFamily, SocketType.Stream, ProtocolType.Tcp);
    open.Add(socket);
    socket.Bind(new IPEndPoint(address, 0));
    socket.Listen();
    return ((IPEndPoint)socket.LocalEndPoint).Port;
}

// A connection has ports too, on which nothing listens.
Workload.On("listen", a =>
{
    int port = Listen(IPAddress.Loopback);
    var client = new Socket(AddressFamily.InterNetwork, SocketType.Stream, ProtocolType.Tcp);
    open.Add(client);
    client.Connect(IPAddress.Loopback, port);
    return port;
});
// For a network namespace of its own, in which the loopback device is down.
Workload.On("listen_anywhere", a => Listen(Socket.OSSupportsIPv6 ? IPAddress.IPv6Any : IPAddress.Any));
Workload.Run();
