// Runs before the console's own scripts.

// A page of the kind `react` would run its author's code with the rights of whoever opens it.
window.__OBJECTUI_CAPABILITIES_DISABLED__ = ["react-pages"];

// The console shows a comment as posted before it is, and ignores a refusal.
{
  const send = window.fetch;
  const retract = (reason, options) => {
    prompt(`This was not saved. ${reason}`, JSON.parse(options.body).body ?? "");
    location.reload();
  };
  window.fetch = (address, options) => {
    const answer = send(address, options);
    if (["POST", "PATCH"].includes(options?.method) && /\/data\/sys_comment(?!\/query)(\/|$)/.test(address)) {
      answer.then(
        async (response) => {
          if (response.ok) return;
          const { error } = await response.clone().json().catch(() => ({}));
          retract(error?.message ?? error ?? "", options);
        },
        () => retract("Tenon could not be reached.", options),
      );
    }
    return answer;
  };
}
