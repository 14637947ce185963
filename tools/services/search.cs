// Compiles a new regular expression for every query, so the JIT never rests.
// build: net8
using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Text.RegularExpressions;
using System.Threading;

namespace Shop;

static class Search
{
    static readonly string[] titles =
        Enumerable.Range(0, 2000).Select(id => $"Blue widget, model {id * 7919}").ToArray();

    static void Main()
    {
        Console.WriteLine("search      compiles a regular expression for every query");
        for (int query = 0; ; query++)
        {
            CountMatches($@"(\w+\s)+\w+, model \d*{query % 1000}");
            Thread.Sleep(30);
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static int CountMatches(string pattern) =>
        titles.Count(new Regex(pattern, RegexOptions.Compiled).IsMatch);
}
