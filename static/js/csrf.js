// Read from the cookie each time, because signing in again in another tab changes it.
export const csrfToken = () => document.cookie.match(/(?:^|; )planroom_csrf=([^;]+)/)?.[1] ?? "";
