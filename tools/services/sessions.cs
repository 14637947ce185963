// Keeps every visitor's session in a static dictionary, and never removes one.
// build: net8
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Shop;

record Session(Guid Id, byte[] Basket);

static class Sessions
{
    // So that a demo that is left running does not fill the host.
    const int Limit = 100_000;
    static readonly Dictionary<Guid, Session> Active = new();
    static volatile string page;

    static void Main()
    {
        Console.WriteLine("sessions    never forgets a visitor, and grows by 4 MB a second");
        while (true)
        {
            for (int i = 0; i < 10; i++)
                SignIn();
            RenderPage();
            Thread.Sleep(10);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void SignIn()
    {
        var session = new Session(Guid.NewGuid(), new byte[4000]);
        if (Active.Count == Limit)
            Active.Clear();
        Active[session.Id] = session;
    }

    // It allocates more than the leak does, and keeps none of it.
    [MethodImpl(MethodImplOptions.NoInlining)]
    static void RenderPage()
    {
        for (int i = 0; i < 40; i++)
            page = new string('x', 1000);
    }
}
