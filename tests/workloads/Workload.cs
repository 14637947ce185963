// Compiled into every workload: the line protocol that tests drive them with.
//
// A command is a line of words. Its answer is one line of JSON with the handler's `result` and the
// runtime's own counters, read after the handler. The first line, sent unasked, means "ready".
using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.IO;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Text;
using System.Threading;

public sealed class Arguments
{
    readonly string[] words;

    public Arguments(string[] words) => this.words = words;

    public int Count => words.Length;
    public string this[int index] => words[index];

    public int Int(int index, int otherwise = 0) =>
        index < Count ? int.Parse(words[index], CultureInfo.InvariantCulture) : otherwise;
}

public static class Workload
{
    const int AtomicWrite = 4096; // PIPE_BUF

    static readonly Dictionary<string, Func<Arguments, object>> handlers = new();

    // Since .NET 7.
    static readonly Func<TimeSpan> totalPause =
        typeof(GC).GetMethod("GetTotalPauseDuration")?.CreateDelegate<Func<TimeSpan>>();

    public static void On(string command, Func<Arguments, object> handler) =>
        handlers[command] = handler;

    public static void On(string command, Action<Arguments> handler) =>
        handlers[command] = arguments => { handler(arguments); return null; };

    // Answers commands until standard input closes.
    public static void Run()
    {
        // Console's own writer sends 256 bytes at a time, between which a tracer's line can land.
        Console.SetOut(new StreamWriter(Console.OpenStandardOutput(), Console.OutputEncoding, AtomicWrite)
            { AutoFlush = true });
        On("counters", _ => { });
        On("exit", arguments => Environment.Exit(arguments.Int(0)));
        Answer(null);
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ', StringSplitOptions.RemoveEmptyEntries);
            if (words.Length > 0 && handlers.TryGetValue(words[0], out var handler))
                Answer(handler(new Arguments(words[1..])));
            else
                Answer(null, "the commands are " + string.Join(", ", handlers.Keys));
        }
    }

    // Starts a background thread, and returns its id as the process sees it.
    public static int Spawn(string name, Action body)
    {
        int tid = 0;
        new Thread(() => { Volatile.Write(ref tid, Tid); body(); })
            { Name = name, IsBackground = true }.Start();
        SpinWait.SpinUntil(() => Volatile.Read(ref tid) != 0);
        return tid;
    }

    public static int Tid => gettid();

    [DllImport("libc")]
    static extern int gettid();

    static void Answer(object result, string error = null)
    {
        var line = new StringBuilder();
        Write(line, new Dictionary<string, object>
        {
            ["result"] = result,
            ["error"] = error,
            ["pid"] = Environment.ProcessId,
            ["tid"] = Tid,
            ["runtime"] = Environment.Version.ToString(),
            ["server_gc"] = GCSettings.IsServerGC,
            ["collections"] = new[] { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) },
            ["pause_ms"] = totalPause?.Invoke().TotalMilliseconds,
            ["allocated_bytes"] = GC.GetTotalAllocatedBytes(),
            ["heap_bytes"] = GC.GetTotalMemory(false),
            ["jit_count"] = JitInfo.GetCompiledMethodCount(),
            ["jit_il_bytes"] = JitInfo.GetCompiledILBytes(),
            ["jit_ms"] = JitInfo.GetCompilationTime().TotalMilliseconds,
            ["lock_count"] = Monitor.LockContentionCount,
            ["pool_threads"] = ThreadPool.ThreadCount,
        });
        Console.WriteLine(line);
    }

    // System.Text.Json would add hundreds of methods to the JIT counts that tests look at.
    static void Write(StringBuilder json, object value)
    {
        string separator = "";
        switch (value)
        {
            case null:
                json.Append("null");
                break;
            case bool truth:
                json.Append(truth ? "true" : "false");
                break;
            case string or Enum:
                json.Append('"');
                foreach (char c in value.ToString())
                    json.Append(c is < ' ' or > '~' or '"' or '\\' ? $"\\u{(int)c:x4}" : c.ToString());
                json.Append('"');
                break;
            case IFormattable number:
                json.Append(number.ToString(null, CultureInfo.InvariantCulture));
                break;
            case IDictionary members:
                json.Append('{');
                foreach (DictionaryEntry member in members)
                {
                    Write(json.Append(separator), member.Key.ToString());
                    Write(json.Append(':'), member.Value);
                    separator = ",";
                }
                json.Append('}');
                break;
            case IEnumerable items:
                json.Append('[');
                foreach (object item in items)
                {
                    Write(json.Append(separator), item);
                    separator = ",";
                }
                json.Append(']');
                break;
            default:
                var properties = new Dictionary<string, object>();
                foreach (var property in value.GetType().GetProperties())
                    properties[property.Name] = property.GetValue(value);
                Write(json, properties);
                break;
        }
    }
}
