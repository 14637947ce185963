// Holds a value of every kind in statics, for `inspect` to read.
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;
using System.Threading;

namespace Shop
{
    enum Status : short { Lost = -1, Open, Paid, Shipped }

    [Flags]
    enum Handling : ulong { None = 0, Fragile = 1, Cold = 2, Heavy = 4, Vaccine = Fragile | Cold, Top = 1UL << 63 }

    record struct Point(int X, int Y);

    class Entity
    {
        public static int Made = 5;
        public long Id;
    }

    class Order : Entity
    {
        public string Customer { get; init; }
        public Status Status;
        public decimal Total;
        public DateTime? Paid;
        public Point Shelf;
        public List<string> Lines;
    }

    class Link
    {
        public int Number;
        public Link Next;
    }

    class Basket : List<int>
    {
        public string _size = "large";
    }

    class Pair<T>
    {
        public T Plain;
        public (T, string) Tuple;
        public KeyValuePair<List<T>, Status> Unused = default;
        public volatile Status Status = Status.Paid;
    }

    static class OrderService
    {
        public static readonly List<Order> Audit = Enumerable.Range(1, 1200).Select(i => new Order
        {
            Id = i,
            Customer = $"customer {i}",
            Status = i % 2 == 0 ? Status.Paid : Status.Open,
            Total = 19.90m * i,
            Paid = i % 2 == 0 ? new DateTime(2026, 1, 31, 9, 30, 0, DateTimeKind.Utc) : null,
            Shelf = new(i, -i),
            Lines = new() { "tea", "milk" },
        }).ToList();
        public static readonly Dictionary<string, Order> Cache = Audit.ToDictionary(order => order.Customer);

        public static class Limits
        {
            public static int Most { get; } = 42;
        }
    }

    static class Simple
    {
        public static bool Yes = true;
        public static char Letter = 'é';
        public static sbyte Small = -128;
        public static ulong Huge = ulong.MaxValue;
        public static nint Native = -7;
        public static float Single = 0.1f;
        public static double Sum = 0.1 + 0.2, Nothing = double.NaN;
        public static decimal Least = decimal.MinValue, Cent = 0.010m;
        public static DateTime Leap = new DateTime(2024, 2, 29, 13, 45, 30, 123, DateTimeKind.Utc), First = DateTime.MinValue;
        public static TimeSpan Span = -new TimeSpan(1, 2, 3, 4, 500);
        public static Guid Id = Guid.Parse("00112233-4455-6677-8899-aabbccddeeff");
        public static int? Some = 3, None = null;
        public static Status Lost = Status.Lost, Unnamed = (Status)3 + 4;
        public static Handling Mixed = Handling.Vaccine | Handling.Heavy | Handling.Top, Bare = 0, Stray = (Handling)9;
        public static AttributeTargets Targets = AttributeTargets.Class | AttributeTargets.Enum;
        public static DayOfWeek NoFlags = (DayOfWeek)7;
        public static object Boxed = 12L, BoxedEnum = Status.Shipped, Null = null;
        public static string Nasty = "a\"\\\n\0\u001b[2J\u202e😀\ud800";
        [ThreadStatic] public static int PerThread;
    }

    static class Many
    {
        public static string Long = new('x', 5000);
        public static int[] Numbers = { 1, 2, 3 };
        public static int[,] Grid = { { 1, 2, 3 }, { 4, 5, 6 } };
        public static Point?[] Points = { new Point(1, 2), null };
        public static Dictionary<int, Status> Holes = new() { [1] = Status.Open, [2] = Status.Lost, [3] = Status.Paid };
        public static Dictionary<string, int> Empty = new();
        public static HashSet<string> Set = new() { "a", "b", "c" };
        public static Queue<int> Wrapped = new(new[] { 1, 2, 3, 4 });
        public static Stack<char> Stack = new("abc");
        public static ConcurrentDictionary<long, Point> Shared = new(Enumerable.Range(0, 50).Select(i => KeyValuePair.Create(i * 1009L * i, new Point(i, i))));
        public static Basket Basket = new() { 7, 8 };
        public static Pair<Point> OfStruct = new() { Plain = new(1, 2), Tuple = (new(3, 4), "five") };
        public static Pair<string> OfClass = new() { Plain = "one", Tuple = ("two", "three") };
        public static Link Ring = new() { Number = 1, Next = new() { Number = 2 } };
        public static int[][] Vast = Enumerable.Range(0, 300).Select(_ => new int[1000]).ToArray();

        static Many()
        {
            Holes.Remove(2);
            Set.Remove("b");
            Wrapped.Enqueue(Wrapped.Dequeue() + 4);
            Ring.Next.Next = Ring;
        }
    }

    static class Shelf<T>
    {
        public static T Last;
    }

    static class Settings
    {
        public static string Region = "eu";
    }

    static class Unused
    {
        public static int Count = 1;
    }

    static class Broken
    {
        public static Link Wild = new();
        public static List<int> Overfull = new() { 1 };
        public static int[] Endless = new int[1];
    }

    static class Moving
    {
        public static Link[] Links;
    }

    public static class Program
    {
        static void Main()
        {
            foreach (var type in new[] { typeof(OrderService), typeof(OrderService.Limits), typeof(Entity), typeof(Simple), typeof(Many), typeof(Settings), typeof(Billing.Settings), typeof(Broken) })
                RuntimeHelpers.RunClassConstructor(type.TypeHandle);
            Shelf<int>.Last = 7;
            Shelf<Link>.Last = new() { Number = 8 };
            Workload.On("churn", _ => { Renew(); Workload.Spawn("churn", Churn); });
            Workload.On("break", _ => Break());
            Workload.On("load_again", _ => RuntimeHelpers.RunClassConstructor(
                new AssemblyLoadContext("again").LoadFromAssemblyPath(typeof(Program).Assembly.Location).GetType("Shop.Settings").TypeHandle));
            Workload.Run();
        }

        static void Renew() =>
            Moving.Links = Enumerable.Range(0, 20).Select(i => new Link { Number = i, Next = new() { Number = -i } }).ToArray();

        static void Churn()
        {
            for (;; Thread.Sleep(2))
            {
                Renew();
                GC.Collect(1, GCCollectionMode.Forced, true, true);
            }
        }

        // No GC would survive this, so none may run afterwards.
        static void Break()
        {
            GC.TryStartNoGCRegion(16 << 20);
            typeof(List<int>).GetField("_size", BindingFlags.NonPublic | BindingFlags.Instance).SetValue(Broken.Overfull, int.MaxValue);
            Unsafe.Add(ref MemoryMarshal.GetArrayDataReference(Broken.Endless), -2) = -1;
            Unsafe.As<Link, long>(ref Broken.Wild.Next) = 0x1230;
        }
    }
}

namespace Billing
{
    static class Settings
    {
        public static string Region = "us";
    }
}
