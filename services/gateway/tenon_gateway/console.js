// Runs before the console's own scripts.

// A page of the kind `react` would run its author's code with the rights of whoever opens it.
window.__OBJECTUI_CAPABILITIES_DISABLED__ = ["react-pages"];

{
  const send = window.fetch;

  // The console shows a comment as posted before it is, and ignores a refusal. The prompt gives its author the text back.
  const writeComment = async (address, options) => {
    const response = await send(address, options).catch(() => Response.error());
    if (!response.ok) {
      const { error } = await response.clone().json().catch(() => ({}));
      const reason = error?.message ?? error ?? "Tenon could not be reached.";
      prompt(`This was not saved. ${reason}`, JSON.parse(options.body).body ?? "");
      location.reload();
    }
    return response;
  };

  // An upload that no record holds is private, and is collected. So the profile keeps a small copy of its picture.
  const thumbnail = async (address) => {
    const picture = await createImageBitmap(await (await send(address)).blob());
    const side = Math.min(picture.width, picture.height);
    const canvas = Object.assign(document.createElement("canvas"), { width: 96, height: 96 });
    const [left, top] = [(picture.width - side) / 2, (picture.height - side) / 2];
    canvas.getContext("2d").drawImage(picture, left, top, side, side, 0, 0, 96, 96);
    return canvas.toDataURL("image/jpeg", 0.85);
  };

  // The console takes the answer for the user, so it is given the session.
  const updateUser = async (address, options) => {
    const changes = JSON.parse(options.body);
    if (changes.image?.includes("/api/v1/storage/files/")) changes.image = await thumbnail(changes.image);
    const response = await send(address, { ...options, body: JSON.stringify(changes) });
    return response.ok ? send("/api/v1/auth/get-session") : response;
  };

  window.fetch = (address, options) => {
    if (["POST", "PATCH"].includes(options?.method)) {
      if (/\/data\/sys_comment(?!\/query)(\/|$)/.test(address)) return writeComment(address, options);
      if (/\/auth\/update-user$/.test(address)) return updateUser(address, options);
    }
    return send(address, options);
  };
}
