import { api } from "../api/client";
import { act } from "../ui/Toast";

export const signOut = () => act(() => api.post("/auth/sign-out", {}));
