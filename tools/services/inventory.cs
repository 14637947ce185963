// Waits for its database while it holds the one lock that every request needs.
// build: net8
using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

static class Inventory
{
    static readonly object stock = new();

    static void Main()
    {
        for (int i = 0; i < 8; i++)
            new Thread(Serve) { Name = $"request-{i}" }.Start();
        Console.WriteLine("inventory   has eight threads queueing for one lock");
    }

    static void Serve()
    {
        while (true)
        {
            Reserve();
            Thread.Sleep(5);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Reserve()
    {
        lock (stock)
            QueryDatabase();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void QueryDatabase() => Thread.Sleep(15);
}
