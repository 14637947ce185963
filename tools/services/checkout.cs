// Uses exceptions for control flow, and retries a dependency that is down.
// build: net8
using System;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

class PaymentDeclinedException(string message) : Exception(message);

static class Checkout
{
    static void Main()
    {
        Console.WriteLine("checkout    throws hundreds of exceptions a second");
        for (int order = 1; ; order++)
        {
            Discount("none");
            if (order % 25 == 0)
                ChargeWithRetries(order);
            Thread.Sleep(2);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int Discount(string coupon)
    {
        try { return int.Parse(coupon); }
        catch (FormatException) { return 0; }
    }

    static void ChargeWithRetries(int order)
    {
        for (int attempt = 0; attempt < 3; attempt++)
        {
            try { Charge(order); }
            catch (PaymentDeclinedException) { }
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Charge(int order) =>
        throw new PaymentDeclinedException($"Order {order}: the gateway did not answer.");
}
