// A cache that grows when asked, beside a larger one that does not.
using System;
using System.Collections.Generic;

namespace Leaker;

public sealed class Order
{
    public readonly byte[] Body;

    public Order(int size)
    {
        Body = new byte[size];
        Array.Fill(Body, (byte)1); // so that its pages are resident
    }
}

public static class Program
{
    static readonly List<Order> Orders = new();
    static long[] Catalog;

    static void Main()
    {
        Catalog = new long[1_000_000];
        Workload.On("leak", a =>
        {
            for (int i = 0; i < a.Int(0); i++)
                Orders.Add(new Order(a.Int(1, 1000)));
        });
        Workload.On("collect", _ => GC.Collect());
        Workload.Run();
    }
}
