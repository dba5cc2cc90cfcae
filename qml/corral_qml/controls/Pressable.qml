import QtQuick
import QtQuick.Templates as T

// What all our buttons share: Enter presses like Space, and a held key presses once.
T.AbstractButton {
    property bool dangerous: false  // focus is never handed to it, only brought by Tab

    implicitWidth: implicitContentWidth + leftPadding + rightPadding
    implicitHeight: implicitContentHeight + topPadding + bottomPadding
    hoverEnabled: true
    focusPolicy: Qt.TabFocus
    opacity: enabled ? 1 : 0.45
    Accessible.role: Accessible.Button
    Accessible.name: text

    Keys.onPressed: event => {
        const enter = event.key === Qt.Key_Return || event.key === Qt.Key_Enter;
        event.accepted = enter || (event.key === Qt.Key_Space && event.isAutoRepeat);
        if (enter && !event.isAutoRepeat && !(event.modifiers & Qt.ControlModifier))
            click();
    }
    Keys.onReleased: event => event.accepted = event.isAutoRepeat
}
