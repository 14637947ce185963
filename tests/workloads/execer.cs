// Becomes another program.
using System;
using System.Linq;
using System.Runtime.InteropServices;

static class Program
{
    [DllImport("libc")]
    static extern int execv(string path, string[] arguments);

    static void Main()
    {
        Workload.On("throw", _ =>
        {
            try { throw new TimeoutException(); }
            catch (TimeoutException) { }
        });
        // exec PATH ARGUMENT..., from a thread that is not the first
        Workload.On("exec", a =>
        {
            string[] words = Enumerable.Range(0, a.Count).Select(i => a[i]).Append(null).ToArray();
            Workload.Spawn("execer", () => execv(words[0], words));
            System.Threading.Thread.Sleep(-1);
        });
        Workload.Run();
    }
}
