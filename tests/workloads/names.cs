// Runs methods of every shape that has its own spelling, and a good part of the class library.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Text.Json;
using System.Text.RegularExpressions;
using System.Threading;
using System.Threading.Tasks;

namespace Shop
{
    public class Shelf<T> : IComparable<KeyValuePair<T, int>>
    {
        public T Put(T item, List<T> others) => item;

        public TOut Map<TOut>(Func<T, TOut> map) => map(default);

        int IComparable<KeyValuePair<T, int>>.CompareTo(KeyValuePair<T, int> other) => 0;

        public class Label<TText>
        {
            public void Print(T item, TText text) { }
        }
    }

    public static class Orders
    {
        public static int Price(int count) => count * 3;

        public static int Price(string code, ref long total, int[,] grid, byte[][] rows, nuint size) => 0;

        public static async Task<int> PriceAsync(int count)
        {
            await Task.Yield();
            Func<Task<int>> later = async () => { await Task.Yield(); return count; };
            return await later();
        }

        public static IEnumerable<int> Lines()
        {
            yield return 1;
        }

        public static int Discount(int count)
        {
            int Round(int value) => value + count;
            return new[] { 1 }.Select(line => line + 1).Sum() + Round(2);
        }

        public static int Guarded(int count)
        {
            try { throw new InvalidOperationException(); }
            catch (InvalidOperationException) when (count > 0) { return 1; }
        }

        // Long enough for on-stack replacement.
        public static long Total()
        {
            long sum = 0;
            for (int i = 0; i < 500_000; i++)
                sum += i;
            return sum;
        }

        public static unsafe void Raw(void* data, delegate*<int, void> callback, in Guid id) { }
    }

    public static class Plugin
    {
        public static int Run() =>
            new Shelf<Token>().Put(default, null).Value + new List<Token> { default }.Count;

        public struct Token { public int Value { get; set; } }
    }
}

public static class Names
{
    [DllImport("libc", SetLastError = true)]
    static extern int access(string path, int mode);

    static readonly List<object> Kept = new List<object>();

    static unsafe void RunShapes()
    {
        long total = 0;
        Shop.Orders.Price(1);
        Shop.Orders.Price("", ref total, null, null, 0);
        Shop.Orders.PriceAsync(1).Wait();
        Shop.Orders.Lines().ToList();
        Shop.Orders.Discount(1);
        Shop.Orders.Guarded(1);
        Shop.Orders.Total();
        Shop.Orders.Raw(null, null, default);
        new Shop.Shelf<int>().Put(1, null);
        new Shop.Shelf<string>().Put("", null);
        new Shop.Shelf<KeyValuePair<int, string>>().Map(pair => 1.5);
        ((IComparable<KeyValuePair<int, int>>)new Shop.Shelf<int>()).CompareTo(default);
        new Shop.Shelf<int>.Label<double>().Print(1, 2);
        new Shop.Shelf<(int[,], long[])?>().Put(null, null);
        access("/", 0);
    }

    static void RunLibraries()
    {
        string json = JsonSerializer.Serialize(new { a = new[] { 1.5 } });
        JsonSerializer.Deserialize<Dictionary<string, List<double>>>(json);
        Regex.Match("ab12", "[a-z]+(\\d+)", RegexOptions.Compiled).Groups[1].ToString();
        Enumerable.Range(0, 100).GroupBy(n => n % 7).OrderBy(group => -group.Key)
            .ToDictionary(group => group.Key, group => group.Average());
        System.Xml.Linq.XDocument.Parse("<a b='1'><c/></a>").ToString();
        Expression<Func<int, int>> twice = n => n * 2;
        Kept.Add(twice.Compile());
        ((Func<int, int>)Kept[0])(1);
    }

    // A second copy of this assembly, from bytes and collectible, where the host has it as a file.
    static void RunPlugin()
    {
        string path = typeof(Names).Assembly.Location;
        if (path == "")
            return;
        var context = new AssemblyLoadContext("plugin", isCollectible: true);
        Kept.Add(context);
        context.LoadFromStream(new MemoryStream(File.ReadAllBytes(path)))
            .GetType("Shop.Plugin").GetMethod("Run").Invoke(null, null);
    }

    // Kept in a field, so that nothing else holds it once it is to be freed.
    static Func<int> emitted;

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Emit(string name)
    {
        var method = new DynamicMethod(name, typeof(int), Type.EmptyTypes);
        ILGenerator il = method.GetILGenerator();
        il.Emit(OpCodes.Ldc_I4_1);
        il.Emit(OpCodes.Ret);
        emitted = method.CreateDelegate<Func<int>>();
        emitted();
    }

    static readonly Lazy<ModuleBuilder> rules = new(() => AssemblyBuilder
        .DefineDynamicAssembly(new("Rules"), AssemblyBuilderAccess.Run).DefineDynamicModule("Rules"));

    // Two types, whose methods are defined in turn, so that their rows are out of order.
    static void Build(string name)
    {
        var types = new[] { "A", "B" }.Select(end => rules.Value.DefineType($"Made.{name}{end}")).ToList();
        foreach (string method in new[] { "First", "Second" })
            foreach (TypeBuilder type in types)
                type.DefineMethod(method, MethodAttributes.Public | MethodAttributes.Static,
                                  null, new[] { typeof(int) }).GetILGenerator().Emit(OpCodes.Ret);
        foreach (var method in types.SelectMany(type => type.CreateType().GetMethods()).Where(m => m.IsStatic))
            method.CreateDelegate<Action<int>>()(0);
    }

    static void Free()
    {
        emitted = null;
        for (int i = 0; i < 4; i++)
        {
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }
    }

    [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.AggressiveOptimization)]
    static long Spin()
    {
        for (long sum = 0; ; sum++)
            if (Volatile.Read(ref emitted) != null)
                return sum;
    }

    public static void Main()
    {
        RunShapes();
        RunLibraries();
        RunPlugin();
        Workload.On("emit", arguments => Emit(arguments[0]));
        Workload.On("build", arguments => Build(arguments[0]));
        Workload.On("free", _ => Free());
        Workload.On("spin", _ => Workload.Spawn("spin", () => Spin()));
        Workload.Run();
    }
}
