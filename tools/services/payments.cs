// Loses its one permit on an early return, so every later payment awaits it for ever.
// build: net8
using System;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

static class Payments
{
    static readonly SemaphoreSlim Gateway = new(1);

    static async Task Main()
    {
        Console.WriteLine("payments    hangs: no thread is blocked, and no payment ends");
        for (int order = 1; ; order++)
        {
            _ = PayAsync(order);
            await Task.Delay(50);
        }
    }

    static async Task PayAsync(int order)
    {
        await Gateway.WaitAsync();
        if (order == 3)
            return;
        await Task.Delay(5);
        Gateway.Release();
    }
}
