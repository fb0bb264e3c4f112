"""Regression claims with blocks, numbered coefficients, constant arrays and general errors."""
# A case reads best on one line.
# ruff: noqa: E501

import numpy as np
import pytest

from asymptote import check
from asymptote.errors import ReadingError

# The words; the `let`s; a true claim; and a piece of it, with what makes it false in its place.
# fmt: off
BLOCKS = [
    ("", "", r"X'X \hat\beta = \begin{bmatrix} X_1'y \\ X_2'y \end{bmatrix}", "X_2'y", "0"),
    ("", "M = I - X_1 (X_1'X_1)^{-1} X_1'", r"\hat\beta_2 = (X_2' M X_2)^{-1} X_2' M y", "M y", "y"),
    ("", "", r"E(\tilde\beta_1) = \beta_1 + (X_1'X_1)^{-1} X_1' X_2 \beta_2", "+", "-"),
    ("", "", r"y = X_1 \beta_1 + X_2 \beta_2 + \varepsilon", r"X_2 \beta_2", r"X_2 \hat\beta_2"),
    ("", "", r"\mathrm{Var}(\hat\beta_1) = \sigma^2 \{X_1'(I - P_2) X_1\}^{-1}", "I - P_2", "I + P_2"),
    ("", "", "H P_{X_1} = P_1", "= P_1", "= H"),
    ("normal", "", r"y'(H - H_1) y / \sigma^2 \sim \chi^2_{p_2}", "p_2", "p_1"),
]
SIMPLE = [
    ("", "", r"X'X = \begin{pmatrix} n & \sum x_i \\ \sum x_i & \sum x_i^2 \end{pmatrix}", "x_i^2", "x_i"),
    ("", r"b_0 = \hat\beta_0 | b_1 = \hat\beta_1", r"\sum Y_i = n b_0 + b_1 \sum X_i", "n b_0", "b_0"),
    ("model = logistic", "", r"p_i = \frac{1}{1 + e^{-\beta_0 - \beta_1 x_i}}", r"- \beta_1", r"+ \beta_1"),
    ("", "", r"\hat\beta_0 = \bar y - \hat\beta_1 \bar x", "-", "+"),
    ("", "", r"\hat\beta_1 = \frac{\sum_i (x_i - \bar x)(y_i - \bar y)}{\sum_i (x_i - \bar x)^2}", r"{\sum_i (x_i - \bar x)^2}", r"{\sum_i x_i^2}"),
    ("", "", r"\mathrm{Cov}(\hat\beta_0, \hat\beta_1) = -\frac{\sigma^2 \bar X}{\sum_{i=1}^n (X_i - \bar X)^2}", "= -", "="),
    ("", "", r"\mathrm{Var}(\hat\beta_0 + \hat\beta_1 x_0) = \sigma^2 \{1/n + \frac{(x_0 - \bar x)^2}{\sum_i (x_i - \bar x)^2}\}", "1/n", "1"),
    ("", "", r"h_{ii} = \frac1n + \frac{(x_i - \bar x)^2}{\sum_j (x_j - \bar x)^2}", "+", "-"),
    ("", r"\alpha be the intercept | \beta be the slope", r"\hat\alpha = \bar y - \hat\beta \bar x", r"\hat\beta", r"\beta"),
    ("", r"\alpha, \beta be the coefficients", r"\hat\alpha = \bar y - \hat\beta \bar x", r"\hat\beta", r"\beta"),
    ("", "", r"\hat\beta_1 = \bar Y - \hat\beta_2 \bar X", "-", "+"),
    ("", "", r"\hat\beta = \frac{\sum_i x_i y_i}{\sum_i x_i^2}", "x_i y_i", "y_i"),
    ("", "", r"\hat\beta_0 = \bar y - \hat\beta_1 \bar x_1 - \hat\beta_2 \bar x_2", r"\bar x_2", r"\bar x_1"),
    ("", r"S(\beta_0, \beta_1) = \sum_i (y_i - \beta_0 - \beta_1 x_i)^2", r"\frac{\partial S}{\partial \beta_1} = -2 \sum_i x_i (y_i - \beta_0 - \beta_1 x_i)", "-2", "2"),
    ("iid", "", r"\beta_1 = \frac{\mathrm{Cov}(x_i, y_i)}{\mathrm{Var}(x_i)}", "{Var}(x_i)", "{Var}(y_i)"),
    ("iid", "", r"\sqrt{n}(\hat\beta_1 - \beta_1) \to N(0, \sigma^2/\mathrm{Var}(x_i))", r"\mathrm{Var}(x_i)", "E(x_i^2)"),
    ("model = logistic", "", r"\frac{\partial \ell(\beta_0, \beta_1)}{\partial \beta_1} = \sum_i x_i (y_i - p_i)", "x_i (y", "(y"),
    ("model = logistic", "", r"\log \frac{p}{1 - p} = \beta_0 + \beta_1 x", "1 - p", "1 + p"),
    ("model = gaussian", "", r"\ell(\beta_0, \beta_1, \sigma^2) = -\frac{n}{2} \log(2\pi\sigma^2) - \frac{1}{2\sigma^2} \sum_i (y_i - \beta_0 - \beta_1 x_i)^2", r"{2\sigma^2}", r"{\sigma^2}"),
]
LAWS = [
    ("normal", "", r"\frac{\hat\beta_1 - \beta_1}{s / \sqrt{\sum_i (x_i - \bar x)^2}} \sim t_{n-2}", "n-2", "n-1"),
    ("normal", "R be a constant matrix | r be a constant vector | q be the number of restrictions", r"\frac{(R\hat\beta - r)' \{R (X'X)^{-1} R'\}^{-1} (R\hat\beta - r)}{q s^2} \sim F_{q, n-d}", "{q s^2}", "{s^2}"),
    ("normal, intercept", "", r"\frac{\sum_i (\hat y_i - \bar y)^2/(d-1)}{RSS/(n-d)} \sim F(d-1, n-d)", r"- \bar y", r"+ \bar y"),
]
CONSTANTS = [
    ("", r"R be a constant matrix | r be a constant vector | b = \hat\beta - (X'X)^{-1} R' \{R (X'X)^{-1} R'\}^{-1} (R\hat\beta - r)", "R b = r", "= r", "= -r"),
    ("", "C be a constant matrix", r"\sqrt{n} C (\hat\beta - \beta) \to N(0, n \sigma^2 C (X'X)^{-1} C')", r"n \sigma^2", r"n \sigma"),
    ("", "A be a constant matrix", r"E(y'Ay) = \sigma^2 \mathrm{tr}(A) + \beta'X'AX\beta", "+", "-"),
    ("normal", "A be a symmetric matrix", r"\mathrm{Var}(\varepsilon'A\varepsilon) = 2\sigma^4 \mathrm{tr}(A^2)", r"2\sigma", r"\sigma"),
    ("", "a be a constant vector", r"\mathrm{Var}(a'y) = \sigma^2 a'a", "a'a", "a'Ha"),
    ("", "c_i be a constant", r"\mathrm{Var}(\sum_i c_i y_i) = \sigma^2 \sum_i c_i^2", "c_i^2", "c_i"),
    ("", r"\lambda be a constant", r"(X'X + \lambda I)^{-1} X' = X'(XX' + \lambda I_n)^{-1}", "XX' +", "XX' -"),
    ("", r"\lambda be a constant", r"\arg\min_b \{\|y - Xb\|^2 + \lambda \|b\|^2\} = (X'X + \lambda I)^{-1} X'y", "X +", "X -"),
]
SLOPES = [
    ("", "p = d - 1", r"\hat\beta_0 = \bar y - \sum_{j=1}^p \hat\beta_j \bar x_j", "-", "+"),
    ("", "k be the dimension", r"E(y_i) = \beta_0 + \beta_1 x_{i1} + \dots + \beta_k x_{ik}", r"\beta_0", r"2\beta_0"),
    ("", "p = d - 1", r"\hat y_i = \sum_{j=0}^p \hat\beta_j x_{ij}", r"\hat\beta", r"\beta"),
    ("", "", r"\hat\beta_0 = \bar y - \bar x^T \hat\beta", "-", "+"),
    ("iid, separate intercept", "", r"\beta = \mathrm{Cov}(x_i)^{-1} \mathrm{Cov}(x_i, y_i)", r"\mathrm{Cov}(x_i, y_i)", "E(x_i y_i)"),
    ("separate intercept, centred design", "", r"\hat\beta_0 = \bar y", r"\bar y", "0"),
    ("simple regression", r"c_i = (x_i - \bar x)/\sum_j (x_j - \bar x)^2", r"\sum c_i x_i = 1 + \sum c_i", "+", "+ 1 +"),
    ("", "", r"(\hat\beta_0, \hat\beta_1) = \arg\min_{b_0, b_1} \sum_i (y_i - b_0 - b_1 x_i)^2", "- b_0", "+ b_0"),
    ("2 covariates", "", r"\hat y_i = \hat\beta_0 + \sum_{j=1}^2 \hat\beta_j x_{ij}", "+", "-"),
    ("model = gaussian, 2 covariates", "", r"\hat y_i = \sum_{j=0}^2 \hat\beta_j x_{ij}", "j=0", "j=1"),
    ("model = gaussian", "", r"\hat y_i = \hat\beta_0 + \sum_{j=1}^p \hat\beta_j x_{ij}", "+", "-"),
]
ARRAYS = [
    ("", r"[X, D] be the design | \beta, \tau be the coefficients | M = I - X (X'X)^{-1} X'", r"\hat\tau = \frac{D'My}{D'MD}", "D'MD", "D'D"),
    ("", r"\lambda be a constant | A = \begin{pmatrix} X \\ \sqrt\lambda I \end{pmatrix}", r"A'A = X'X + \lambda I", "+", "-"),
    ("", "", r"X'y = \begin{bmatrix} x_1 & \dots & x_n \end{bmatrix} \begin{bmatrix} y_1 \\ \vdots \\ y_n \end{bmatrix}", "X'y", r"X'\varepsilon"),
    ("", "Q R be the QR decomposition of X", r"\hat\beta = R^{-1} Q'y", "R^{-1}", "(R')^{-1}"),
    ("", r"U D V^T be the singular value decomposition of X | \lambda be a constant | u_j = U_{\cdot j}", r"X (X'X + \lambda I)^{-1} X' = \sum_{j=1}^d \frac{D_{jj}^2}{D_{jj}^2 + \lambda} u_j u_j'", "+", "-"),
    ("", r"\Omega be the covariance of the errors | L L' be the Cholesky decomposition of \Omega", r"\mathrm{Var}(L^{-1} y) = I", "L^{-1}", "(L')^{-1}"),
    ("", "", r"\mathrm{rank}(I - H) = n - d", "n - d", "n"),
    ("orthonormal design", r"\lambda be a constant", r"\arg\min_b \|y - Xb\|^2 + \lambda \sum_j b_j^2 = \hat\beta/(1 + \lambda)", "+", "-"),
    ("", r"\lambda be a constant | \hat\beta^{(-i)} = (X_{-i}'X_{-i} + \lambda I)^{-1} X_{-i}'y_{-i}", r"(X'X - x_i x_i' + \lambda I) \hat\beta^{(-i)} = X'y - x_i y_i", "-", "+"),
    ("", "x_h be a constant vector", r"\mathrm{Var}\{Y(x_h) - \hat Y_h\} = \sigma^2 \{1 + x_h'(X'X)^{-1} x_h\}", "1 +", ""),
    ("model = gaussian", "C be a constant matrix | q be the number of restrictions", r"(\hat\beta - \beta)'C' \{s^2 C (X'X)^{-1} C'\}^{-1} C (\hat\beta - \beta) \to \chi^2_q", "_q", "_{q+1}"),
]
COVARIANCES = [
    ("", r"\Omega be the covariance of the errors", r"\mathrm{Var}(\hat\beta \mid X) = (X'X)^{-1} X' \Omega X (X'X)^{-1}", r"X' \Omega X", r"X' \mathrm{diag}(\Omega) X"),
    ("", "V be the relative covariance of the errors | b = (X'V^{-1}X)^{-1} X'V^{-1} y", r"\mathrm{Var}(b) = \sigma^2 (X'V^{-1}X)^{-1}", "V^{-1}", "V"),
    ("", r"\Sigma be the covariance of the errors", r"\mathrm{Var}(\Sigma^{-1/2} y) = I", "-1/2", "1/2"),
    ("", "", r"\mathrm{Var}(\hat\beta) = (X'X)^{-1} (\sum_i \sigma_i^2 x_i x_i') (X'X)^{-1}", r"\sigma_i^2", r"\sigma_i"),
    ("weighted fit, heteroskedastic", "W be the weights", r"\mathrm{Var}(\hat\beta) = \sigma^2 (X'WX)^{-1}", "X'WX", "X'W^2X"),
    ("", "W be the weights", r"\arg\min_\beta \sum_i w_i (y_i - x_i'\beta)^2 = (X'WX)^{-1} X'W y", "W y", "y"),
    ("", r"Z be the instruments | \hat X = Z (Z'Z)^{-1} Z'X", r"\hat X' \hat X = \hat X' X", r"= \hat X' X", "= X'X"),
    ("", "Z be the instruments", r"(Z'X)^{-1} Z'y = \beta + (Z'X)^{-1} \sum_i z_i \varepsilon_i", "+", "-"),
]
OTHERS = [
    ("model = logistic", "g be the link", r"g(\mu_i) g'(\mu_i) w_i = x_i'\beta", r"\beta", r"\hat\beta"),
    ("iid", r"Q = E(x_i x_i') | S = E(x_i x_i' e_i^2) | e be the errors", r"E(x_i x_i')^{-1} S E(x_i x_i')^{-1} = Q^{-1} S Q^{-1}", "S Q^{-1}", "S Q"),
    ("", "", r"\det(X'X - x_i x_i') = (1 - h_i) \det(X'X)", "1 - h_i", "1 + h_i"),
    ("model = gaussian, known variance", "", r"E\{-2\ell(\hat\beta)\} = n \log(2\pi\sigma^2) + n - d", "- d", "+ d"),
    ("model = logistic", "", r"E(y_i^2) = \mu_i", r"\mu_i", r"\mu_i^2"),
    ("model = poisson, general link", "", r"(X'\hat W X)^{-1} = (X'WX)^{-1} + O_p(n^{-3/2})", "= (X'WX)", "= (X'X)"),
    ("model = logistic", "", r"\frac{\partial \mu_i}{\partial \eta_i} = \mu_i (1 - \mu_i)", "1 -", "1 +"),
    ("model = poisson, general link", r"b(t) = \exp(t) | \theta_i = \log \mu_i", r"\frac{\partial \mu_i}{\partial \theta_i} = b''(\theta_i)", "= b''", "= 2 b''"),
    ("model = poisson", "", r"\nabla\ell(\beta) = \sum_i \frac{y_i - \mu_i}{\mu_i} \mu_i'(\eta_i) x_i", r"\mu_i'(\eta_i)", ""),
    ("model = logistic", "", r"E(Y) = \mu", r"\mu", r"1 - \mu"),
    ("", "", r"\mathrm{Var}(x_0'\hat\beta \mid X, x_0, \sigma^2) = \sigma^2 x_0'(X'X)^{-1} x_0", "(X'X)^{-1}", "X'X"),
    ("", "", r"E(\hat\beta_1 \mid x_1, \dots, x_n) = \beta_1 + 0 \beta_0", "+ 0", "+ 2"),
    ("", "", r"E(y \mid X = x) = X\beta", r"X\beta", r"X\hat\beta"),
]
_Z = "Z be the instruments | P = Z (Z'Z)^{-1} Z'"
INSTRUMENTS = [
    ("", _Z, r"(Z'X)^{-1} Z'y = \beta + (\sum_i z_i x_i')^{-1} \sum_i z_i \varepsilon_i", "+", "-"),
    ("", _Z, r"\frac{\sum_i (z_i - \bar z) (y_i - \varepsilon_i)}{\sum_i (z_i - \bar z) x_i} = \beta_1", r"\beta_1", r"2 \beta_1"),
    ("iid, correct", _Z, r"\beta_1 = \mathrm{Cov}(z, y) / \mathrm{Cov}(z, x)", "z, x", "x, x"),
    ("iid, correct", _Z, r"(X'PX)^{-1} X'Py \to \beta", "X'Py", "X'y"),
    ("iid, correct", _Z, r"\sqrt n \{(Z'X)^{-1} Z'y - \beta\} \to N(0, \sigma^2 E(z_i x_i')^{-1} E(z_i z_i') E(x_i z_i')^{-1})", "E(x_i z_i')", "E(z_i x_i')"),
    # There are more instruments than coefficients.
    ("iid, correct", _Z, r"X'PX/n \to E(x_i z_i') E(z_i z_i')^{-1} E(z_i x_i')", "E(x_i z_i') E(z_i z_i')^{-1} E(z_i x_i')", "E(x_i x_i')"),
    ("iid, correct", _Z, r"E(\varepsilon'P\varepsilon) \to \sigma^2 \mathrm{tr}(P)", r"\mathrm{tr}(P)", "d"),
]
ENDOGENEITY = [
    ("", _Z, r"(Z'X)^{-1} Z'y \to \beta", r"\beta", r"2\beta"),
    ("endogenous", "", r"\hat\beta \to \beta + E(x_i x_i')^{-1} E(x_i \varepsilon_i)", "+", "-"),
    ("endogenous", _Z, r"E(\varepsilon_i^2 \mid z_i) = \sigma^2", "z_i", "x_i"),
    ("iid, correct", _Z, r"E(y_i \mid z_i) = E(x_i \mid z_i)'\beta", r"E(x_i \mid z_i)", "x_i"),
]
GIVEN_THE_DESIGN = [
    ("iid, correct", "", r"n \mathrm{Var}(\hat\beta \mid X) \to \sigma^2 E(x_i x_i')^{-1}", "^{-1}", ""),
    ("iid, omitted covariates", "", r"\mathrm{Var}(\hat\beta) = E \mathrm{Var}(\hat\beta \mid X) + \mathrm{Var}\{E(\hat\beta \mid X)\}", "+", "-"),
]
_PRIOR = r"m be a constant vector | S be a symmetric matrix | \beta \sim N(m, S) | V = (S^{-1} + X'X/\sigma^2)^{-1}"
GIVEN_THE_DATA = [
    ("iid, normal", "", r"y \mid X, \beta, \sigma^2 \sim N(X\beta, \sigma^2 I)", r"\sigma^2", r"\sigma"),
    ("", _PRIOR, r"E(\beta \mid y) = m + SX'(XSX' + \sigma^2 I)^{-1}(y - Xm)", "y - Xm", "y"),
    ("", _PRIOR, r"y_0 \mid y \sim N(x_0'V(S^{-1}m + X'y/\sigma^2), \sigma^2 + x_0'Vx_0)", r"\sigma^2 + ", ""),
    ("normal", _PRIOR, r"y \sim N(Xm, \sigma^2 I + XSX')", " + XSX'", ""),
    ("flat prior, correlated errors", "V be the covariance of the errors | b = (X'X)^{-1}X'y", r"\mathrm{Var}(\beta - b \mid y) = (X'V^{-1}X)^{-1}", "(X'V^{-1}X)^{-1}", r"\mathrm{Var}(b)"),
]
_WEIGHTS = r"c_i be a constant | \sum_i c_i = 0 | \sum_i c_i x_i = 1"
CONSTRAINTS = [
    ("correct", "C be a constant matrix | CX = I", r"\mathrm{Var}(Cy - \hat\beta) = \sigma^2 \{CC' - (X'X)^{-1}\}", "- (", "+ ("),
    ("simple regression", _WEIGHTS, r"E(\sum_i c_i y_i) = \beta_1", r"\beta_1", r"\beta_0"),
    ("correct", "b be a linear unbiased estimator", r"\mathrm{Cov}(b, \hat\beta) = \mathrm{Var}(\hat\beta)", r"\hat\beta", "b"),
    ("", "A be a projection matrix", r"\mathrm{tr}(A^2) = \mathrm{rank}(A)", "(A)", "(X)"),
]
DESCRIPTIONS = [
    ("iid, correct", r"V be the asymptotic variance of \hat\beta | Q be the limit of X'X/n", r"V = \sigma^2 Q^{-1}", "^{-1}", ""),
    ("iid", r"Q = E(x_i x_i') | \hat Q be a consistent estimator of Q", r"\hat Q^{-1} X'y/n = \beta + O_p(n^{-1/2})", r"\beta + O_p(n^{-1/2})", r"2\beta + o_p(1)"),
    ("", f"{_Z} | l be the number of instruments", r"\mathrm{tr}(P) = l", "l", "d"),
    ("", _Z, r"\beta = E(z_i'x_i)^{-1} E(z_i'y_i)", "E(z_i'y_i)", "2E(z_i'y_i)"),
]
_RIDGE = r"\lambda be a constant | b = (X'X + \lambda I)^{-1} X'y"
VARIABLES = [
    ("correct", _RIDGE, r"E(b) \ne \beta", "E(b)", r"E(\hat\beta)"),
    ("", "", r"\hat\beta_1 = \widehat{\mathrm{Cov}}(x, y) / \widehat{\mathrm{Var}}(x)", "(x)", "(y)"),
    ("simple regression", "r be the sample correlation of x and y | s_x be the sample standard deviation of x | s_y be the sample standard deviation of y", r"\hat\beta_1 s_x = r s_y", "r s_y", "r s_x"),
    ("endogenous", f"{_Z} | h be a function", r"E\{h(z_i) \varepsilon_i\} = 0", "z_i", "x_i"),
    ("iid", "g be a smooth function", r"\sqrt n \{g(\hat\beta) - g(\beta)\} \to N(0, \sigma^2 \nabla g(\beta)' E(x_i x_i')^{-1} \nabla g(\beta))", "^{-1}", ""),
    ("flat prior", "", r"\mathrm{Var}(\varepsilon_i \mid y) = \sigma^2 h_i", "h_i", "(1 - h_i)"),
    ("", "M = I - P_1", r"[(X'X)^{-1}]_{22} = (X_2'MX_2)^{-1}", "MX_2", "X_2"),
    ("", "R be a constant matrix | r be a constant vector", r"\min_{R\beta = r} \|y - X\beta\|^2 = RSS + (R\hat\beta - r)' \{R (X'X)^{-1} R'\}^{-1} (R\hat\beta - r)", "+", "-"),
    ("", r"p be the dimension | \lambda_j be the eigenvalues of X'X | v_j be the eigenvectors of X'X", r"(X'X)^{-1} = \sum_{j=1}^p v_j v_j' / \lambda_j", r"/ \lambda_j", r"\lambda_j"),
]
_SANDWICH = r"V = (X'X)^{-1} (\sum_i \hat\varepsilon_i^2 x_i x_i') (X'X)^{-1}"
LIMIT_LAWS = [
    ("iid", _SANDWICH, r"(\hat\beta - \beta)' V^{-1} (\hat\beta - \beta) \to \chi^2_d", "_d", "_{d-1}"),
    ("heteroskedastic", _SANDWICH, r"V^{-1/2} (\hat\beta - \beta) \to N(0, I)", "V^{-1/2}", r"\sqrt n V^{-1/2}"),
    ("endogenous", f"{_Z} | l be the number of instruments", r"\varepsilon'(I - (I - P))\varepsilon / \sigma^2 \to \chi^2_l", "_l", "_d"),
    ("correct", "c_i be a constant", r"\sum_i c_i (\varepsilon_i^2 - \sigma^2) \approx N(0, (\kappa_4 + 2\sigma^4) \sum_i c_i^2)", r"\kappa_4 + ", ""),
]
INEQUALITIES = [
    ("intercept", "", r"h_i \ge 1/n", "1/n", "2/n"),
    ("", "", r"H \succeq 0", r"\succeq", r"\succ"),
    ("", r"\lambda be a positive constant | b = (X'X + \lambda I)^{-1} X'y", r"\mathrm{Var}(\hat\beta) \succ \mathrm{Var}(b)", r"\mathrm{Var}(b)", r"E\{(b - \beta)(b - \beta)'\}"),
    # The second needs errors with light tails.
    ("correct", "", r"\mathrm{Var}(\varepsilon_i^2) \ge 0", "0", r"\sigma^4"),
]
WEIGHTED_LIMITS = [
    ("heteroskedastic", r"Q = \lim X'X/n | S = \lim \frac1n \sum_i \sigma_i^2 x_i x_i'", r"\sqrt n (\hat\beta - \beta) \to N(0, Q^{-1} S Q^{-1})", "S Q^{-1}", "S"),
    ("weighted fit, heteroskedastic", r"V be the covariance of the errors", r"\sqrt n (\hat\beta - \beta) \to N(0, \lim n (X'V^{-1}X)^{-1})", "V^{-1}", "V"),
    ("iid", r"b = (\sum_i x_i x_i'/\sigma_i^2)^{-1} \sum_i x_i y_i/\sigma_i^2", r"\sqrt n (b - \beta) \to N(0, E(x_i x_i'/\sigma_i^2)^{-1})", r"/\sigma_i^2", r"/\sigma_i"),
]
_SVD = r"\bm U \bm D \bm V^T be the SVD of \bm X | \lambda be a constant | d_j = D_{jj} | p be the dimension"
DIAGONALS = [
    ("", _SVD, r"(X'X + \lambda I)^{-1} = V \mathrm{diag}(\frac{1}{d_1^2 + \lambda}, \dots, \frac{1}{d_p^2 + \lambda}) V'", "= V", "= 2 V"),
    ("", _SVD, r"X'X = V \mathrm{diag}(d_j^2) V'", "^2", ""),
    ("", "", r"\mathrm{tr}\{\mathrm{diag}(X'X)\} = \sum_i x_i'x_i", "x_i'x_i", "h_i"),
    ("", "", r"\hat\beta' \mathrm{diag}(\beta) \beta = \beta' \mathrm{diag}(\hat\beta) \beta", r"(\hat\beta)", r"(\beta)"),
    ("", "L L' be the Cholesky decomposition of X'X", r"|X'X| = |L|\,|L'|", "|L'|", "2"),
    ("", "A be a symmetric matrix", r"(A_{d \times d} + X_{n \times d}'X) \hat\beta = A \hat\beta + X'y", "+ X'y", "- X'y"),
]
_OTHERS = r"M = I - X_{-j} (X_{-j}'X_{-j})^{-1} X_{-j}'"
NAMES = [
    ("", _OTHERS, r"\mathrm{Var}(\hat\beta_j) = \sigma^2 / (x_j' M x_j)", "M x_j", "x_j"),
    ("", "", r"\hat\beta_j \sum_i x_{ij}^2 = x_j'(y - X_{-j} \hat\beta_{-j})", "- X", "+ X"),
    ("", r"U D V' be the SVD of X | s_i = D_{ii}", r"\mathrm{tr}(X'X) = \sum_i s_i^2", "^2", ""),
    ("iid, simple regression", r"b = \frac{\sum_i (x_{1i} - \bar x_1) y_i}{\sum_i (x_{1i} - \bar x_1)^2}", r"b \to \mathrm{Cov}(x_1, y) / \mathrm{Var}(x_1)", "x_1, y", "y, y"),
    ("", "M = I - P_2", r"\hat\beta_1 = \frac{x_1' M y}{x_1' M x_1}", "M x_1", "x_1"),
    ("model = logistic", r"N be the sample size | v_n = e^{\eta_n} / (1 + e^{\eta_n})^2", r"\nabla^2\ell(\beta) = -\sum_{n=1}^N v_n x_n x_n'", "v_n", "v_n^2"),
    ("", r"\lambda be a constant | S(\lambda) = \|y - X\beta\|^2 + \lambda \beta'\beta", r"\arg\min_\beta S(\lambda) = (X'X + \lambda I)^{-1} X'y", "+", "-"),
    ("d_interest = 1", r"[X_{a}, x_{b}] be the design | [\beta_{a}, \beta_{b}] be the coefficients", r"x_b'(y - X_a \hat\beta_a) = \hat\beta_b x_b'x_b", "-", "+"),
    ("model = poisson", r"v_i = \mathrm{Var}(y_i)", r"\mu_i (d v_i / d \mu_i) = \mu_i", r"= \mu_i", "= 1"),
    ("model = poisson", r"d_i = d\mu_i/d\eta_i", r"d_i = \mu_i", r"\mu_i", r"\eta_i"),
]
_EXPIT = r"g(t) = 1/(1 + e^{-t})"
ROWS = [
    ("", "", r"\frac{\partial E(y_i \mid x_i)}{\partial x_{ij}} = \beta_j", r"\beta", r"\hat\beta"),
    ("2 covariates", "", r"\frac{\partial \hat y_i}{\partial x_{i1}} = \hat\beta_1", "_1", "_2"),
    ("model = logistic", "", r"\partial p_i / \partial x_{ij} = p_i (1 - p_i) \beta_j", "(1 - p_i)", ""),
    ("model = poisson", "", r"\frac{\partial \log \mu_i}{\partial x_i} = \beta", r"\beta", r"\mu_i \beta"),
    ("model = logistic", _EXPIT, r"\nabla\ell(\beta; (x_i, y_i)_{i=1}^n) = X'\{y - g(X\beta)\}", "(X", "(-X"),
    ("model = logistic", _EXPIT, r"\nabla^2\ell(\beta) = -X' \mathrm{diag}\{g'(X\beta)\} X", "g'", "g"),
    ("model = gaussian, known variance", "", r"\ell(\beta) \propto -\|y - X\beta\|^2 / (2\sigma^2)", "y - X", "y + X"),
]
# fmt: on


def verdict(claim, words="", lets=""):
    words = words if "model" in words else f"model = least squares, {words}"
    lines = (f"% asymptote let {x}\n" for x in lets.split(" | ") if x)
    return check(claim, words, definitions="".join(lines))


@pytest.mark.parametrize(
    ("words", "lets", "claim", "piece", "fault"),
    [
        *BLOCKS,
        *SIMPLE,
        *LAWS,
        *CONSTANTS,
        *SLOPES,
        *ARRAYS,
        *COVARIANCES,
        *OTHERS,
        *INSTRUMENTS,
        *ENDOGENEITY,
        *GIVEN_THE_DESIGN,
        *GIVEN_THE_DATA,
        *CONSTRAINTS,
        *DESCRIPTIONS,
        *VARIABLES,
        *LIMIT_LAWS,
        *WEIGHTED_LIMITS,
        *DIAGONALS,
        *NAMES,
        *ROWS,
    ],
)
def test_a_true_claim_holds_and_its_fault_is_found(words, lets, claim, piece, fault):
    assert verdict(claim, words, lets).status == "holds"
    before, _, after = claim.rpartition(piece)
    assert verdict(before + fault + after, words, lets).status == "false"


def test_beside_instruments_the_covariates_are_not_taken_for_exogenous():
    consistent = r"\hat\beta \to \beta"
    statuses = [verdict(consistent, words, _Z).status for words in ("", "correct", "endogenous")]
    assert statuses == ["ambiguous", "holds", "false"]


def test_a_bias_that_is_written_out_is_not_taken_for_zero():
    limit = r"\hat\beta \to \beta + E(x_i x_i')^{-1} E(x_i \varepsilon_i)"
    assert verdict(limit).status == "holds"
    assert verdict(limit.replace("+", "-")).status == "ambiguous"


@pytest.mark.parametrize(("words", "lets", "claim", "piece", "fault"), INEQUALITIES)
def test_a_certificate_proves_and_a_search_refutes(words, lets, claim, piece, fault):
    assert verdict(claim, words, lets).reason.startswith("The difference is")
    before, _, after = claim.rpartition(piece)
    assert verdict(before + fault + after, words, lets).status == "false"


def test_a_symmetric_matrix_is_definite_only_if_that_is_said():
    claim, lets = r"\beta'A\beta \ge 0", "A be a {} matrix"
    assert verdict(claim, lets=lets.format("positive definite")).status == "holds"
    assert verdict(claim, lets=lets.format("symmetric")).status == "ambiguous"
    assert not verdict(r"\mathrm{tr}(AX'X) \ge 0", lets=lets.format("constant"))


def test_an_inequality_that_fails_only_out_of_reach_does_not_hold():
    assert not verdict(r"\mathrm{tr}(X'X) \mathrm{tr}((X'X)^{-1}) \ge 2 d")
    assert verdict(r"d \le 10").status == "false"
    assert verdict(r"\mathrm{tr}(H) \le 10").status == "undecided"


_PROJECTIONS = "A be a projection matrix | B be a projection matrix"
# fmt: off
CORNERS = [
    ("", "", r"h_i < 1", "holds"),
    ("", "", r"h_i > 0", "undecided"),
    ("", "", r"\det(-X'X) = \det(X'X)", "undecided"),
    ("", "", r"\det(X'X) > 0", "holds"),
    ("", "", r"X'X \succ 0", "holds"),
    ("", "", r"\sqrt n \le 3d", "false"),
    ("", "", r"|RSS - \sigma^2| = RSS - \sigma^2", "false"),
    ("", "", r"|1 - h_i| = 1 - h_i", "holds"),
    ("", "Z be the instruments | l be the number of instruments", r"l \le d + 2", "false"),
    ("", _PROJECTIONS, r"\mathrm{tr}(A) = \mathrm{tr}(B)", "false"),
    ("", _PROJECTIONS, r"\mathrm{tr}(A) \ge \mathrm{tr}(H)", "false"),
    ("model = glm", "", r"\mu_i > 0", "false"),
    ("model = glm", "", r"b'''(\theta_i) \ge 0", "false"),
    ("model = glm", "", r"|g'(\mu_i)| = g'(\mu_i)", "false"),
    ("model = glm", "", r"V(\mu_i) > 0", "holds"),
    ("model = glm, wrong variance", "", r"\mathrm{Var}(y_i) \ge V(\mu_i)", "false"),
    ("model = logistic", "m_i be the numbers of trials", r"y_i \le m_i", "undecided"),
]
# fmt: on


@pytest.mark.parametrize(("words", "lets", "claim", "status"), CORNERS)
def test_a_claim_is_tried_where_an_ordinary_regression_would_not_break_it(
    words, lets, claim, status
):
    assert verdict(claim, words, lets).status == status


@pytest.mark.parametrize(
    ("claim", "words"),
    [
        (r"\mathrm{tr}(i^2) \ge \{\mathrm{tr}(i)\}^2/7", "iid, correct"),
        (r"\det(-i) = \det(i)", "iid"),
        (r"\sqrt{\hat\theta^2} = \hat\theta", "iid, d = 1"),
    ],
)
def test_what_holds_only_in_the_models_that_are_tried_is_undecided(claim, words):
    lets = "% asymptote let i be the information"
    assert check(claim, words, definitions=lets).status == "undecided"


def test_a_piece_with_a_constant_in_it_may_be_mere_notation():
    lets = r"c be a constant vector | \# c = d"
    assert verdict(r"c'c \mathrm{tr}(H) = c'c \# c + 0 c'\beta", lets=lets).status == "holds"


def test_a_constraint_that_is_not_linear_refutes_nothing():
    found = verdict(r"\mathrm{tr}(A^3) = \mathrm{tr}(A)", "", "A be a symmetric matrix | A^2 = A")
    assert (found.status, "linear" in found.reason) == ("undecided", True)


@pytest.mark.parametrize(
    "claim",
    [
        r"\hat\beta = (XX)^{-1} X'y",
        r"\hat\beta = (X^TX)^{-1} X^T y^T",
        r"\hat\beta = (\sum_i x_i x_i')^{-1} \sum_i x_i' y_i",
        r"X'X = \sum_i x_i x_i",
    ],
)
def test_a_slip_in_a_transpose_comes_with_the_let_that_mends_it(claim):
    with pytest.raises(ReadingError, match="It can be read with") as error:
        verdict(claim)
    assert (
        verdict(claim, lets=str(error.value).rpartition("let ")[2].rstrip("`.")).status == "holds"
    )


def test_an_index_over_the_observations_is_not_taken_for_a_coordinate():
    with pytest.raises(ReadingError, match="counts observations"):
        verdict(r"\mathrm{tr}(X'X) = \sum_{j=1}^n D_{jj}^2", lets="U D V' be the SVD of X")


def test_a_verdict_says_what_it_inferred_and_that_it_rests_on_numbers():
    found = verdict(r"\hat\beta_0 = \bar y - \hat\beta_1 \bar x")
    assert "simple regression" in found.assumptions
    assert "random regressions" in found.reason
    assert verdict("H X = X").reason is None


def test_a_semicolon_between_arguments_is_no_row_of_a_matrix():
    assert (
        verdict(r"\nabla\ell(\beta; y) = X'(y - \mu)", "model = poisson").assumptions
        == "model = poisson"
    )


def test_a_counterexample_in_numbers_can_be_redone_by_hand():
    found = verdict(r"\hat\beta_1 = (X_1'X_1)^{-1} X_1' X \beta").counterexample
    given = dict(x.split(" = ") for x in found.model.split("; ") if " = " in x)
    numbers = {k: np.fromstring(x.translate({40: "", 41: ""}), sep=",") for k, x in given.items()}
    design, place = numbers["design rows"].reshape(found.n, -1), int(given["r"]) - 1
    fit = np.linalg.lstsq(design, numbers["y"])[0]
    short = np.linalg.lstsq(design[:, :-1], design @ numbers["β"])[0]
    assert "the second block has 1 column" in found.model
    assert (found.rows[0].left, found.rows[0].right) == pytest.approx(
        (fit[place], short[place]), rel=1e-4
    )


@pytest.mark.parametrize(
    ("claim", "lets"),
    [
        (r"E(\hat\beta_1) = \beta_1 + (X_1'X_1)^{-1} X_1' X_2 \beta_2", ""),
        (r"\hat\beta = (X'WX)^{-1} X'Wy", "W be the weights"),
        (r"\mathrm{Var}(X'y) = X'VX", "V be a constant matrix"),
        (r"\hat\beta_0 = \bar y - \bar x \mathrm{Cov}(x, y) / \mathrm{Var}(x)", ""),
    ],
)
def test_what_is_true_under_another_reading_is_not_called_false(claim, lets):
    assert verdict(claim, lets=lets).status == "ambiguous"


def test_an_undeclared_array_is_read_only_in_an_identity_that_holds_for_any():
    assert verdict(r"Z'(y - X\beta) = Z'\varepsilon").symbols["Z"] == "the instruments"
    for claim in r"Z'e = 0", r"E(A\hat\beta) = A\beta":
        with pytest.raises(ReadingError, match="declared"):
            verdict(claim)


@pytest.mark.parametrize(
    ("claim", "advice"),
    [
        (r"b = \beta + (X'X)^{-1} X'u", "let b be the MLE` and `% asymptote let u be the errors`"),
        (r"\mathrm{Var}(X'y) = X'\Omega X", r"let \Omega be the covariance of the errors`"),
        (r"E(e'e) = \sigma^2 (n - K)", "let K be the dimension`"),
    ],
)
def test_an_unknown_letter_comes_with_the_lines_under_which_the_claim_holds(claim, advice):
    with pytest.raises(ReadingError) as error:
        verdict(claim, "correct", "e be the residuals")
    assert advice in str(error.value)


def test_in_a_logistic_model_an_undeclared_ell_may_be_a_loss():
    assert verdict(r"\nabla\ell(\beta) = X'(\mu - y)", "model = logistic").status == "ambiguous"


def test_the_variance_is_no_column_of_a_normal_design():
    assert not verdict(r"\mathrm{tr}(H) = d", "model = gaussian")
    assert verdict(r"\mathrm{tr}(H) = d - 1", "model = gaussian")


def test_a_mean_given_some_of_the_random_covariates_is_refused():
    with pytest.raises(ReadingError, match="all the covariates"):
        verdict(r"E(y_i \mid x_{1i}) = x_{1i}'\beta_1 + x_{2i}'\beta_2", "iid")


def test_an_inverse_with_zeros_for_the_variance_counts_the_coefficients_alone():
    form = r"\nabla\ell(\beta)' \{C X'X C\}^{-1} C X'X C (\hat\beta - \beta)"
    claim, lets = rf"E[{form}] = d - 1 + o(1)", "C be a symmetric matrix"
    assert verdict(claim, "model = gaussian", lets).status == "holds"
    assert not verdict(claim.replace("d - 1", "d"), "model = gaussian", lets)
