// Gains memory in every way that there is. Only the methods called Leak... make native memory grow.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Unmanaged;

static unsafe class Program
{
    const MethodImplOptions Apart = MethodImplOptions.NoInlining;
    const int Page = 4096, Megabyte = 1 << 20;
    const int ReadWrite = 3, Shared = 1, Private = 2, Anonymous = 0x20;
    const int DontNeed = 4, HugePages = 14, NoHugePages = 15;

    static readonly List<object> kept = new();
    static byte* borrowed;
    static long sum;

    [DllImport("libc")] static extern byte* mmap(byte* at, long size, int protection, int flags, int fd, long offset);
    [DllImport("libc")] static extern int munmap(byte* at, long size);
    [DllImport("libc")] static extern int madvise(byte* at, long size, int advice);
    [DllImport("libc")] static extern long read(int fd, byte* buffer, long size);

    static void Main()
    {
        OnMegabytes("malloc", LeakSmallBlocks);
        OnMegabytes("read", LeakThroughRead);
        OnMegabytes("huge", LeakHugePages);
        OnMegabytes("borrow", Borrow);
        OnMegabytes("return", size => munmap(borrowed, size));
        OnMegabytes("objects", KeepObjects);
        OnMegabytes("zeroes", ReadZeroes);
        OnMegabytes("shared", size => Touch(mmap(null, size, ReadWrite, Shared | Anonymous, -1, 0), size));
        OnMegabytes("file", CopyFilePages);
        OnMegabytes("stacks", size => StartDeepThreads((int)(size / Megabyte)));
        Workload.On("compile", a => Compile(a.Int(0)));
        Workload.On("churn", a => Churn(a.Int(0) * (long)Megabyte, a.Int(1, 1)));
        Workload.On("churn-forever", a => Workload.Spawn("churner", () => Churn(a.Int(0) * (long)Megabyte, int.MaxValue)));
        Workload.On("leak-forever", _ => Workload.Spawn("leaker", () =>
        {
            for (;; Thread.Sleep(50))
                LeakSmallBlocks(Megabyte);
        }));
        Workload.Run();
    }

    static void OnMegabytes(string command, Action<long> action) =>
        Workload.On(command, a => action(a.Int(0) * (long)Megabyte));

    static byte* Map(long size, int advice = NoHugePages)
    {
        byte* start = mmap(null, size, ReadWrite, Private | Anonymous, -1, 0);
        madvise(start, size, advice);
        return start;
    }

    static void Touch(byte* start, long size)
    {
        for (long at = 0; at < size; at += Page)
            start[at] = 1;
    }

    static int Descriptor(FileStream file) => (int)file.SafeFileHandle.DangerousGetHandle();

    [MethodImpl(Apart)]
    static void LeakSmallBlocks(long size)
    {
        for (long done = 0; done < size; done += 8192)
            new Span<byte>((void*)Marshal.AllocHGlobal(8192), 8192).Fill(1);
    }

    // The kernel is the first to touch these pages.
    [MethodImpl(Apart)]
    static void LeakThroughRead(long size)
    {
        using var zeroes = File.OpenRead("/dev/zero");
        for (long done = 0; done < size; done += Megabyte)
            read(Descriptor(zeroes), Map(Megabyte), Megabyte);
    }

    [MethodImpl(Apart)]
    static void LeakHugePages(long size)
    {
        const long Huge = 2 * Megabyte;
        byte* start = (byte*)(((long)Map(size + Huge, HugePages) + Huge - 1) & -Huge);
        Touch(start, size);
    }

    [MethodImpl(Apart)]
    static void Borrow(long size) => Touch(borrowed = Map(size), size);

    // The same addresses again and again, so that most of them are present at any moment.
    [MethodImpl(Apart)]
    static void Churn(long size, int rounds)
    {
        byte* start = Map(size);
        for (int round = 0; round < rounds; round++)
        {
            Touch(start, size);
            if (rounds == int.MaxValue)
                Thread.Sleep(10);
            madvise(start, size, DontNeed);
        }
    }

    [MethodImpl(Apart)]
    static void KeepObjects(long size)
    {
        for (long done = 0; done < size; done += Megabyte)
        {
            var array = new byte[Megabyte];
            array.AsSpan().Fill(1);
            kept.Add(array);
        }
    }

    [MethodImpl(Apart)]
    static void ReadZeroes(long size)
    {
        byte* start = Map(size);
        for (long at = 0; at < size; at += Page)
            sum += start[at];
    }

    // In the app's own folder, which is not in tmpfs.
    [MethodImpl(Apart)]
    static void CopyFilePages(long size)
    {
        string path = Path.Combine(AppContext.BaseDirectory, $"mapped-{Environment.ProcessId}");
        using var file = File.Create(path, 1, FileOptions.DeleteOnClose);
        file.SetLength(size);
        Touch(mmap(null, size, ReadWrite, Private, Descriptor(file), 0), size);
    }

    // Each thread uses a megabyte of its stack.
    static void StartDeepThreads(int count)
    {
        var ready = new CountdownEvent(count);
        for (int i = 0; i < count; i++)
            new Thread(() => Descend(256, ready), 4 * Megabyte) { IsBackground = true }.Start();
        ready.Wait();
    }

    [MethodImpl(Apart)]
    static void Descend(int depth, CountdownEvent ready)
    {
        byte* frame = stackalloc byte[Page];
        frame[0] = 1;
        if (depth > 1)
            Descend(depth - 1, ready);
        ready.Signal();
        Thread.Sleep(Timeout.Infinite);
    }

    // Each method is some 30 kB of machine code.
    static void Compile(int count)
    {
        var target = typeof(Thread).GetMethod(nameof(Thread.SpinWait));
        for (int i = 0; i < count; i++)
        {
            var method = new DynamicMethod($"Generated{i}", null, null);
            var il = method.GetILGenerator();
            for (int call = 0; call < 3000; call++)
            {
                il.Emit(OpCodes.Ldc_I4_0);
                il.Emit(OpCodes.Call, target);
            }
            il.Emit(OpCodes.Ret);
            var action = method.CreateDelegate<Action>();
            action();
            kept.Add(action);
        }
    }
}
